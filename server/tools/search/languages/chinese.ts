import { readGlossary } from "../../../domain/words.ts";

const ENTRY_MAX_CHARS = 4;

/** Many servers describe their tools in Chinese only. Japanese shares a part of these words. */
const glossary = readGlossary(`
获取:get 查询:query,search 搜索:search 检索:search 検索:search 查找:find 查看:view 读取:read 读:read 写入:write 列出:list 列表:list
创建:create 新建:create 作成:create 生成:generate 添加:add 追加:add 插入:insert 删除:delete 削除:delete 移除:remove 清空:clear
更新:update 修改:modify 编辑:edit 设置:set,setting 保存:save 发送:send 送信:send 发布:publish 回复:reply 上传:upload 下载:download
导入:import 导出:export 转换:convert 翻译:translate 分析:analyze 解析:parse 计算:calculate 统计:statistics 比较:compare 合并:merge
执行:execute 运行:run 启动:start 停止:stop 打开:open 关闭:close 复制:copy 移动:move 替换:replace 提取:extract 抓取:scrape 取得:get
检查:check 验证:verify 测试:test 部署:deploy 安装:install 登录:login 订阅:subscribe 取消:cancel 推荐:recommend 总结:summary
摘要:summary 排序:sort 筛选:filter 过滤:filter 点击:click 输入:input 输出:output 播放:play 绘制:draw 识别:recognize 规划:plan
文件:file 文件夹:folder 目录:directory 路径:path 文档:document 表格:table 图表:chart 图片:image 图像:image 画像:image 照片:photo
视频:video 音频:audio 语音:voice 音乐:music 歌曲:song 电影:movie 游戏:game 图书:book 书籍:book 文本:text 内容:content 标题:title
网页:webpage 网站:website 页面:page 链接:link 浏览器:browser 截图:screenshot 网络:network 域名:domain 服务器:server 数据:data
数据库:database 记录:record 字段:field 代码:code 仓库:repository 分支:branch 提交:commit,submit 问题:issue,question 项目:project
任务:task 日志:log 错误:error 配置:config 版本:version 组件:component 模板:template 模型:model 命令:command 系统:system 状态:status
用户:user 账号:account 账户:account 团队:team 成员:member 联系人:contact 客户:customer 公司:company 作者:author 权限:permission
消息:message 邮件:email 通知:notification 评论:comment 聊天:chat 频道:channel 笔记:note 文章:article 帖子:post 论文:paper
新闻:news 资讯:news 头条:headline 热榜:trending 热搜:trending 热门:popular 热点:trending 排行:ranking 榜单:ranking 趋势:trend 话题:topic
日历:calendar 日程:schedule 会议:meeting 事件:event 提醒:reminder 时间:time 日期:date 时区:timezone 今天:today 今日:today 明天:tomorrow
当前:current 最新:latest 最近:recent 实时:realtime 历史:history 农历:lunar 节日:holiday 星座:zodiac 运势:fortune
天气:weather 天気:weather 预报:forecast 温度:temperature 地图:map 地址:address 位置:location 地点:place 城市:city 国家:country
坐标:coordinate 经纬度:coordinate 路线:route 距离:distance 附近:nearby 周边:nearby 驾车:driving 步行:walking 骑行:cycling 公交:transit
火车:train 列车:train 车站:station 车票:ticket 余票:ticket 航班:flight 机票:flight 酒店:hotel 旅行:travel 餐厅:restaurant
菜谱:recipe 食谱:recipe 食材:ingredient 菜单:menu 健康:health 股票:stock 基金:fund 价格:price 行情:quote 汇率:exchange_rate
市场:market 交易:trade 财务:financial 金融:finance 货币:currency 指数:index 支付:payment 订单:order 商品:product 产品:product
发票:invoice 余额:balance 报告:report 信息:information 详情:detail 详细:detail 名称:name 分类:category 类型:type 标签:tag
关键词:keyword 结果:result 数量:count 随机:random 批量:batch 所有:all 全部:all 格式:format 语言:language 知识:knowledge
科技:technology 技术:technology 体育:sport 汽车:car 招聘:job 课程:course 思维导图:mindmap 幻灯片:slide 图标:icon 二维码:qr`);

export const CHINESE_TRANSLATIONS: readonly string[] = [...glossary.values()].flat();

/** The glossary's words in a run of characters, the longest first at each place. */
export function* chineseWordsIn(run: string): Generator<{ at: number; word: string; english: string[] }> {
  for (let at = 0; at < run.length; at++) {
    for (let length = Math.min(ENTRY_MAX_CHARS, run.length - at); length > 0; length--) {
      const word = run.slice(at, at + length);
      const english = glossary.get(word);
      if (!english) continue;
      yield { at, word, english };
      at += length - 1;
      break;
    }
  }
}
