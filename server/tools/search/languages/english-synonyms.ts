/** One group a line; `_` joins a phrase. A word may stand in several groups, which stay apart. */
export const SYNONYMS = `
create add new make generate
add insert append attach put
delete remove erase drop destroy discard purge trash wipe
clear reset empty flush
update edit modify change alter patch amend revise adjust set
get fetch retrieve read obtain show view display see
list show enumerate browse
search find lookup look_up query locate discover seek look
write save store persist record
send post publish submit share
reply respond answer
run execute invoke trigger launch evaluate exec
start begin launch initiate init initialize
stop halt shutdown shut_down turn_off terminate kill cancel abort end
close resolve finish complete done
restart reboot reload refresh
retry rerun repeat
copy duplicate clone fork
move relocate transfer rename
merge combine join concatenate
split divide separate
convert transform turn_into export
compare diff difference comparison
check verify validate test inspect
analyze examine inspect assess review audit
calculate compute calculator math
sum add total addition
count number total
summarize summary digest overview recap
extract parse scrape pull
scrape crawl
download fetch save
upload import
undo revert rollback roll_back restore
enable activate turn_on
disable deactivate turn_off
approve accept confirm
reject decline deny
assign delegate
subscribe follow watch
monitor watch track observe
book reserve reservation
schedule plan book
buy purchase order
pay payment charge
refund reimburse money_back
login log_in signin sign_in auth
logout log_out signout sign_out
navigate go visit open browse goto
click press tap
type fill enter input
select choose pick
wait sleep delay
draw plot render visualize
replace substitute swap
sort rank order
compress zip archive
recommend suggest suggestion
remember memorize memory recall
think reason reflect
explain describe
translate translation localize
transcribe transcript transcription subtitle caption
deploy release ship publish
install setup set_up
notify notification alert
remind reminder
fix repair
forecast predict prediction
directory folder dir
file document
document doc documentation
documentation docs manual guide reference
repository repo codebase
pr pull_request mr merge_request
issue ticket bug
error exception failure crash bug
task todo to_do
comment note remark
message msg chat dm
conversation thread chat discussion
channel room
email mail gmail inbox
event meeting appointment
calendar agenda schedule
user member person account
profile account
customer client
contact person lead
employee staff worker
organization org company
team group
workspace project
label tag
category type kind
image picture photo img pic
screenshot screen_shot capture snapshot
video clip movie film
audio sound voice speech
song track music
chart graph plot diagram visualization
spreadsheet sheet excel worksheet workbook xlsx
presentation slide powerpoint ppt pptx deck
word docx
markdown md
database db
postgres postgresql pg
row record entry item
column field property attribute
schema structure
table collection
url link address uri
website site webpage web_page page
web internet online
article post story
paper publication article literature
news headline
info information detail metadata
status state health
config configuration setting preference option
env environment
variable var
parameter param argument
secret credential password
permission access role privilege
log history
history historical past previous
stat metric analytics
price cost quote rate
stock equity share ticker
crypto cryptocurrency coin token
currency forex exchange_rate
invoice bill
transaction payment transfer
balance funds
product item goods
shop store
location place position
coordinate latitude longitude geocode
route direction itinerary
nearby near around
weather forecast temperature
time clock
timezone time_zone
date day
current now today present
latest recent newest last
trending popular hot top
multiple batch bulk several many
all every entire whole
text content
code source
function method
package library module dependency
version release revision
workflow pipeline action
job run build
command shell terminal bash cmd
kubernetes k8s
app application program
server host machine instance
javascript js
typescript ts
python py
vulnerability cve security
regex pattern glob
tree hierarchy recursive
relation relationship link connection
entity node
id identifier
size length
large big size
allowed permitted accessible
available supported
tweet twitter
recipe dish meal cook
hotel accommodation lodging
train rail railway
flight airline plane
restore recover undelete unarchive untrash
resume unpause continue reactivate
pause suspend hold
mute silence snooze
block ban kick
invite invitation
grant allow permit
hide conceal
lock protect
resize scale
crop trim cut
encrypt encode
decrypt decode
simulate emulate mock
sync synchronize mirror
switch checkout change
like favorite star upvote
react reaction emoji
pin bookmark
play playback
scan audit
ask question
upcoming future next
tab page window
element node selector
dialog popup modal alert
rule filter policy
attachment file
subject title heading
sprint cycle iteration
board kanban
deal opportunity
deadline due
owner author creator
assignee owner
subscription plan
coupon discount promo
revenue income earnings sales
expense spending cost
holding position portfolio
inventory stock
quota limit usage
bucket storage
backup snapshot dump
container docker pod
ci pipeline build
log trace output
performance speed latency
dashboard panel
incident outage alert
feedback review rating
survey form poll questionnaire
template boilerplate scaffold
example sample demo snippet
definition meaning define
similar related
elevation altitude height
latitude lat
longitude lon lng long
distance far
trip travel journey
schedule timetable
phone mobile sms
domain dns hostname
random shuffle dice
schedule cron recurring
admin administrator
workout exercise fitness gym
law legal court
drug medicine medication
car vehicle
`;

/** Before the colon, words that hint at the ones after it, and not the other way round. */
export const HINTS = `
what which: list get
who: user
whoami myself: user
where: location find
when: time date
many: count
tell give: get
get: list
list: get
find: get list
check: get status
open: create read
write draft compose: create
save: create file
mark: update set
rename: update
close reopen: update
png jpg jpeg gif svg: image
mp3 wav: audio
mp4: video
csv: spreadsheet table
txt: text file
bitcoin btc ethereum eth solana: crypto
dollar euro yen usd eur: currency
rain snow sunny wind humidity: weather
tomorrow yesterday: date
restaurant cafe museum: place
drive walk: route
web_page webpage website: url
`;
