/** `infinitive:english,english` without accents. `_` joins a phrase. */
export const SPANISH_VERBS = `
abandonar:leave abortar:abort abrir:open acceder:access aceptar:accept acortar:shorten activar:enable,activate
actualizar:update,refresh,upgrade adjuntar:attach administrar:manage agendar:schedule agregar:add,aggregate agrupar:group
ajustar:adjust,set alinear:align almacenar:store alquilar:rent alternar:toggle ampliar:expand,zoom anadir:add,append
analizar:analyze,parse anclar:pin anexar:append anotar:note,annotate anular:cancel,void apagar:turn_off,stop aparecer:appear
aplazar:postpone aplicar:apply aprender:learn aprobar:approve apuntar:note,add archivar:archive arrancar:start arrastrar:drag
arreglar:fix asignar:assign asociar:link,associate auditar:audit aumentar:increase autenticar:auth autorizar:auth
averiguar:find avisar:notify ayudar:help bajar:download,down bloquear:block,lock borrar:delete,clear bifurcar:fork
buscar:search,find calcular:calculate calificar:rate cambiar:change,update,switch caminar:walk cancelar:cancel
capturar:capture,screenshot cargar:load,upload cerrar:close chequear:check cifrar:encrypt citar:cite clasificar:classify,sort
clicar:click clonar:clone cobrar:charge cocinar:cook codificar:encode colocar:place,put combinar:merge,combine
comentar:comment comenzar:start comer:eat comparar:compare compartir:share compilar:build,compile completar:complete
comprar:buy comprimir:compress comprobar:check,verify conceder:grant conducir:drive conectar:connect configurar:configure,set
confirmar:confirm,commit conocer:get conseguir:get construir:build consultar:query,get contar:count contener:contain
contestar:reply continuar:continue convertir:convert copiar:copy corregir:fix,correct correr:run cortar:cut,trim costar:cost,price
crear:create dar:get,give decir:tell,say decodificar:decode definir:define,set dejar:leave,add denegar:deny depurar:debug
desactivar:disable desbloquear:unlock,unblock descargar:download descartar:discard,dismiss descifrar:decrypt
descomprimir:unzip,extract desconectar:disconnect describir:describe descubrir:discover deshabilitar:disable deshacer:undo
desinstalar:uninstall desplazar:scroll,move desplegar:deploy destacar:highlight,star destruir:destroy desvincular:unlink
detallar:detail detectar:detect detener:stop devolver:return,refund dibujar:draw disenar:design disminuir:decrease
disparar:trigger dividir:split,divide duplicar:duplicate editar:edit ejecutar:run,execute elaborar:create elegir:choose
eliminar:delete,remove emitir:issue,create empezar:start empujar:push encender:turn_on encontrar:find enlazar:link
ensenar:show entrar:enter,login entregar:deliver,submit entrenar:train enumerar:list enviar:send,submit,post escalar:scale
escanear:scan escoger:choose escribir:write,type escuchar:listen,play esperar:wait establecer:set estimar:estimate
etiquetar:tag,label evaluar:evaluate examinar:inspect excluir:exclude existir:exist explicar:explain explorar:explore,browse
exportar:export extraer:extract facturar:invoice fallar:fail fijar:pin,set filtrar:filter finalizar:finish,end firmar:sign
formatear:format fusionar:merge ganar:win,earn gastar:spend generar:generate geocodificar:geocode gestionar:manage girar:rotate
grabar:record,save graficar:plot guardar:save,store habilitar:enable hablar:speak hacer:make hallar:find identificar:identify
importar:import imprimir:print incluir:include incrustar:embed indexar:index informar:report ingresar:enter iniciar:start
inscribir:enroll,register insertar:insert inspeccionar:inspect instalar:install integrar:integrate,merge intercambiar:swap
introducir:enter,insert invertir:invest,reverse investigar:research invitar:invite invocar:invoke jugar:play juntar:join,merge
lanzar:launch,run leer:read levantar:start liberar:release limpiar:clear,clean listar:list llamar:call llegar:arrive,direction
llenar:fill llover:rain localizar:locate mandar:send manejar:manage marcar:mark matar:kill medir:measure mejorar:improve
memorizar:remember mencionar:mention meter:add mezclar:merge migrar:migrate mirar:view modificar:modify,update
monitorear:monitor monitorizar:monitor mostrar:show,list,get mover:move multiplicar:multiply navegar:navigate,browse
nombrar:name notificar:notify obtener:get ocultar:hide olvidar:forget optimizar:optimize ordenar:sort organizar:organize
pagar:pay parar:stop pasar:convert,move pausar:pause pedir:request,order pegar:paste pensar:think permitir:allow pinchar:click
planear:plan planificar:plan,schedule poner:set,put,add posponer:postpone,snooze predecir:predict preguntar:ask preparar:prepare
presionar:press previsualizar:preview probar:test procesar:process programar:schedule proteger:protect publicar:publish,post
pulsar:press,click puntuar:rate,score quitar:remove raspar:scrape rastrear:crawl,track razonar:reason reabrir:reopen
reaccionar:react,reaction realizar:perform reanudar:resume reasignar:assign recargar:reload rechazar:reject recibir:receive
recomendar:recommend reconocer:recognize recopilar:collect recordar:remember,remind recorrer:traverse,crawl recortar:crop,trim
recuperar:retrieve,restore redactar:draft,write redimensionar:resize redondear:round reducir:reduce reembolsar:refund
reemplazar:replace reenviar:forward refrescar:refresh registrar:register,log,record reiniciar:restart,reset reintentar:retry
relacionar:relate,link rellenar:fill remover:remove renderizar:render renombrar:rename renovar:renew reparar:repair
repetir:repeat,echo reportar:report reprogramar:reschedule reproducir:play resaltar:highlight reservar:book,reserve
resolver:resolve,solve respaldar:backup responder:reply,answer restablecer:reset restar:subtract restaurar:restore
resumir:summarize retirar:withdraw,remove retroceder:back revertir:revert revisar:review,check revocar:revoke rotar:rotate
saber:get sacar:get,extract,take salir:exit,leave saltar:skip seguir:follow,track seleccionar:select separar:split
silenciar:mute simular:simulate sincronizar:sync sobrescribir:overwrite solicitar:request solucionar:fix subir:upload,push
sugerir:suggest sumar:sum,add supervisar:monitor suprimir:delete suscribir:subscribe suspender:suspend sustituir:replace
teclear:type terminar:finish,end tocar:tap,play tomar:take trabajar:work traducir:translate traer:fetch
transcribir:transcribe transferir:transfer transformar:transform trasladar:move trazar:plot,trace tuitear:tweet ubicar:locate
unir:join,merge vaciar:empty,clear valer:price validar:validate valorar:rate vencer:due,expire vender:sell ver:view,get,list
verificar:verify,check viajar:travel vigilar:watch vincular:link visitar:visit visualizar:view,visualize volar:flight
acabar:finish adelantar:forward,skip agrandar:enlarge alojar:host anunciar:announce aparcar:park apostar:bet asistir:attend
banear:ban canjear:redeem centrar:center chatear:chat commitear:commit cotizar:quote cronometrar:timer
declinar:decline delegar:delegate depositar:deposit desarchivar:unarchive,restore deslizar:swipe desmarcar:uncheck
diagnosticar:diagnose difundir:broadcast emular:emulate encriptar:encrypt enfocar:focus enriquecer:enrich expulsar:kick,ban
forzar:force hospedar:host ignorar:ignore incorporar:merge,add incrementar:increment limitar:limit loguear:login mergear:merge
ocupar:size patrocinar:sponsor perder:lose pintar:paint,draw priorizar:prioritize prohibir:ban promover:promote
reactivar:reactivate,restore reconstruir:rebuild redirigir:redirect reescribir:rewrite rehacer:redo reordenar:reorder
restringir:restrict retomar:resume retuitear:retweet sonar:play sortear:random testear:test
transmitir:stream
volcar:dump volver:back votar:vote`;

/** Forms that no rule leads back from, each with its infinitive. */
export const SPANISH_IRREGULAR_FORMS = `
haz:hacer hag:hacer hic:hacer hiz:hacer hech:hacer pon:poner pong:poner pus:poner puest:poner dig:decir dij:decir di:decir
obten:obtener obteng:obtener deten:detener deteng:detener conteng:contener deshaz:deshacer deshag:deshacer traig:traer
extraig:extraer traduzc:traducir reproduzc:reproducir reduzc:reducir introduzc:introducir establezc:establecer
restablezc:restablecer aparezc:aparecer abiert:abrir escrit:escribir resuelt:resolver devuelt:devolver vist:ver ve:ver da:dar
jueg:jugar ley:leer pospon:posponer elij:elegir corrij:corregir sig:seguir consig:conseguir`;
