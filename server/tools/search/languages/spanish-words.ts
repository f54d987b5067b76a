/** Nouns, adjectives and phrases as `spanish:english,english`, singular and without accents. `_` joins a phrase. */
export const SPANISH_WORDS = `
abierto:open acceso:access accion:action,stock activo:active,asset actividad:activity actual:current actualidad:news
actualizacion:update acuerdo:deal,agreement adjunto:attachment administrador:admin advertencia:warning aerolinea:airline
aeropuerto:airport agenda:calendar,agenda agente:agent agua:water ahora:now,current aire:air ajuste:setting alarma:alarm
aleatorio:random alerta:alert alimento:food almacen:store,warehouse almacenamiento:storage alojamiento:lodging,hosting
alquiler:rental alto:high altura:height,elevation altitud:elevation alumno:student ambiente:environment amigo:friend
analisis:analysis ancho:width anfitrion:host ano:year anterior:previous antiguo:old anuncio:ad,announcement,listing
aplicacion:app aprobacion:approval apunte:note arbol:tree archivo:file arriba:up abajo:down arte:art articulo:article,paper,item
artista:artist asiento:seat asignacion:assignment asistente:attendee,assistant asunto:subject atajo:shortcut atras:back
atrasado:overdue atributo:attribute auditoria:audit autobus:bus autor:author avion:flight aviso:notice,alert ayer:yesterday
ayuda:help bajo:low banco:bank bandeja:inbox barato:cheap barra:bar beneficio:profit,earnings biblioteca:library
billete:ticket billetera:wallet bitacora:log bloque:block boletin:newsletter boleto:ticket bolsa:stock,market borrador:draft
boton:button busqueda:search buscador:search buzon:mailbox cabecera:header cadena:string,chain caja:box calculo:calculation
calculadora:calculator calendario:calendar calidad:quality calificacion:rating,grade calle:street camara:camera
cambio:change,diff,exchange camino:path,route campana:campaign campo:field canal:channel cancion:song cantidad:amount,count
capa:layer capitulo:chapter captura:screenshot,capture cara:face caracter:character caracteristica:feature carga:load,upload
cargo:charge carpeta:folder carrera:race carrito:cart carta:card,letter cartera:wallet,portfolio casa:home,house casilla:checkbox
caso:case catalogo:catalog categoria:category celda:cell cerca:nearby cercano:nearby cerrado:closed certificado:certificate
ciclo:cycle cientifico:scientific,academic academico:academic cierre:close cita:appointment,citation,quote ciudad:city
clase:class clasificacion:ranking,standings clave:key clic:click cliente:customer,client clima:weather cobro:charge,payment
coche:car codigo:code cola:queue colaborador:collaborator coleccion:collection columna:column comando:command
comentario:comment comida:food,meal compania:company companero:teammate comparacion:comparison compilacion:build
completo:full complemento:plugin componente:component compra:purchase,order comunidad:community conexion:connection
configuracion:config,setting confirmacion:confirmation,commit conjunto:set conocimiento:knowledge consejo:advice consola:console
consulta:query consumo:usage contacto:contact contenedor:container contenido:content contexto:context contrasena:password
contrato:contract conversacion:conversation,thread coordenada:coordinate copia:copy correo:email,mail corto:short coste:cost
costo:cost cotizacion:quote,price credencial:credential criptomoneda:crypto cripto:crypto cuaderno:notebook cuadro:box,chart
cualquier:any cuando:when cuanto:count cuenta:account cuerpo:body cuestionario:quiz,survey cumpleanos:birthday cuota:quota
cupon:coupon curso:course dado:dice dato:data definicion:definition departamento:department dependencia:dependency
deporte:sport derecha:right desarrollador:developer descarga:download descripcion:description descuento:discount
despliegue:deployment destinatario:recipient destino:destination detalle:detail deuda:debt dia:day diagrama:diagram
diapositiva:slide diario:daily,journal dibujo:drawing diccionario:dictionary diferencia:difference,diff dinero:money
direccion:address,direction directo:direct,live directorio:directory disco:disk discusion:discussion diseno:design,layout
disparador:trigger disponible:available disponibilidad:availability dispositivo:device disputa:dispute distancia:distance
divisa:currency documentacion:documentation documento:document dolar:dollar dominio:domain donde:where dueno:owner
duracion:duration edad:age ejecucion:run,execution ejemplo:example ejercicio:exercise,workout elemento:element,item
empleado:employee empleo:job empresa:company encabezado:header,heading encuesta:survey,poll enfermedad:disease enlace:link
ensayo:trial entero:entire,integer entidad:entity entorno:environment entrada:entry,input,post,ticket entrega:delivery
entrenamiento:training,workout envio:shipping epica:epic episodio:episode equipo:team escena:scene escritorio:desktop
espacio:space espanol:spanish especificacion:specification esquema:schema estacion:station estadistica:statistics
estado:status,state estilo:style estrella:star estructura:structure estudiante:student estudio:study etapa:stage
etiqueta:label,tag evento:event existente:existing experimento:experiment extension:extension factura:invoice
facturacion:billing fallo:failure,bug falla:failure fallido:failed farmaco:drug favorito:favorite fecha:date ficha:card,record
fichero:file fila:row filtro:filter fin:end financiero:financial finanza:finance firma:signature flujo:flow,stream
fondo:background,fund forma:shape formato:format formulario:form foro:forum foto:photo fotografia:photo fragmento:snippet
frances:french frase:phrase fuente:source,font funcion:function fusion:merge futbol:soccer,football ganancia:earnings
gasto:expense gestion:management grabacion:recording grafica:chart grafico:chart,graph grafo:graph grande:large gratis:free
grupo:group guia:guide guion:script habitacion:room herramienta:tool hilo:thread historia:story,history historial:history
historico:historical hito:milestone hogar:home hoja:sheet hora:time,hour horario:schedule hoy:today hueco:slot,free
icono:icon identidad:identity identificador:id idioma:language imagen:image importe:amount impuesto:tax incidencia:issue,incident
incidente:incident indicacion:direction indicador:indicator indice:index informacion:information informe:report ingles:english
ingrediente:ingredient ingreso:income,revenue inicio:start,home inmueble:property instancia:instance instantanea:snapshot
instruccion:instruction integrante:member interfaz:interface intervalo:interval,range inventario:inventory inversion:investment
investigacion:research invitacion:invitation invitado:guest,attendee izquierda:left juego:game jugador:player largo:long
latitud:latitude lectura:read lenguaje:language lento:slow letra:lyrics,letter ley:law libre:free,available libreria:library
libreta:notebook libro:book licencia:license lienzo:canvas liga:league limite:limit linea:line lista:list listado:list
llamada:call llave:key lluvia:rain longitud:length,longitude lote:batch lugar:place luz:light manana:tomorrow mapa:map
maquina:machine marca:brand marcador:bookmark,score masivo:bulk matematica:math matriz:matrix media:average medicamento:drug
medida:measure mejor:best,top memoria:memory mencion:mention mensaje:message mensual:monthly mercado:market mes:month
meta:goal metadato:metadata meteorologico:weather metodo:method metrica:metric miembro:member migracion:migration
miniatura:thumbnail minuto:minute modelo:model modo:mode modulo:module moneda:currency,coin monedero:wallet monto:amount
movil:mobile,phone movimiento:transaction,move muestra:sample mundo:world musica:music navegador:browser negocio:business,deal
nieve:snow nivel:level noche:night nodo:node nombre:name nomina:payroll nota:note noticia:news notificacion:notification
novedad:news nube:cloud nuevo:new numero:number objetivo:goal,target objeto:object observacion:observation ocupado:busy
oferta:offer oficina:office opcion:option operacion:operation,trade opinion:review oportunidad:opportunity,deal
orden:order,command organizacion:organization origen:origin,source oro:gold paciente:patient pagina:page pago:payment
pais:country palabra:word panel:dashboard,panel pantalla:screen papelera:trash paquete:package parada:stop parametro:parameter
parche:patch parecido:similar parrafo:paragraph participante:participant partido:match,game pasado:past,last paso:step
patron:pattern pedido:order pelicula:movie pendiente:pending,todo pensamiento:thought,thinking pequeno:small perfil:profile
periodo:period permiso:permission persona:person personaje:character personalizado:custom peso:weight pestana:tab
peticion:request pie:footer,walk piso:apartment pista:track pizarra:whiteboard plantilla:template plataforma:platform plato:dish
plazo:deadline poblacion:population politica:policy porcentaje:percentage portada:cover portapapeles:clipboard posicion:position
precio:price preferencia:preference pregunta:question presentacion:presentation prestamo:loan presupuesto:budget,quote
prevision:forecast prediccion:prediction primero:first primer:first principal:main prioridad:priority privado:private
problema:issue,problem proceso:process producto:product programa:program progreso:progress promedio:average
pronostico:forecast propiedad:property propietario:owner propuesta:proposal prospecto:lead proveedor:provider,vendor
proximo:next,upcoming proyecto:project prueba:test publicacion:post,publication publico:public puerta:door puerto:port
puesto:position,job punto:point puntuacion:score quien:who raiz:root rama:branch rango:range rapido:quick raton:mouse
razonamiento:reasoning reaccion:reaction receta:recipe recibo:receipt reciente:recent recomendacion:recommendation
recordatorio:reminder recuento:count recuerdo:memory recurso:resource red:network reembolso:refund referencia:reference
registro:record,log,registry regla:rule relacion:relation relacionado:related reloj:clock remitente:sender remoto:remote
rendimiento:performance reporte:report repositorio:repository requisito:requirement resena:review reserva:booking,reservation
respaldo:backup responsable:assignee respuesta:reply,response,answer restaurante:restaurant resultado:result resumen:summary
reunion:meeting revision:review revisor:reviewer revista:journal riesgo:risk rol:role ruta:path,route,direction sala:room
salario:salary saldo:balance salida:output,departure salud:health seccion:section secreto:secret secuencia:sequence
seguidor:follower seguimiento:tracking segundo:second seguridad:security semana:week semanal:weekly senal:signal
sentencia:statement sentimiento:sentiment serie:series servicio:service servidor:server sesion:session significado:meaning
siguiente:next simbolo:symbol sinonimo:synonym sistema:system sitio:site,place solicitud:request sonido:sound soporte:support
subcarpeta:folder subtarea:subtask subtitulo:subtitle,transcript sueno:sleep sugerencia:suggestion suma:sum
suscripcion:subscription suscriptor:subscriber tabla:table tablero:board,dashboard tamano:size tarea:task tarifa:rate,fare
tarjeta:card tasa:rate tecla:key teclado:keyboard telefono:phone tema:topic,theme temperatura:temperature temporada:season
temporizador:timer tendencia:trend termino:term terremoto:earthquake texto:text tiempo:time,weather tienda:store,shop tipo:type
titular:headline titulo:title todo:all trabajo:job,work traduccion:translation trafico:traffic transaccion:transaction
transcripcion:transcript transferencia:transfer transporte:transit trato:deal trayecto:route traza:trace tren:train
trimestre:quarter tuit:tweet ubicacion:location ultimo:latest,last unidad:unit,drive uso:usage usuario:user vacaciones:vacation
vacio:empty valor:value valoracion:rating varios:multiple vehiculo:vehicle velocidad:speed vencimiento:due vencido:overdue
venta:sale ventana:window viaje:trip,travel viento:wind vinculo:link visita:visit vista:view vivienda:housing volumen:volume
voto:vote voz:voice,speech vuelo:flight vulnerabilidad:vulnerability zona:zone
abogado:lawyer ajedrez:chess aleman:german alias:alias altavoz:speaker animacion:animation anual:annual apellido:surname
apuesta:bet,odds archivado:archived arista:edge artefacto:artifact asociacion:association atasco:traffic ausencia:absence,leave
autenticacion:auth automatico:automatic,auto automatizacion:automation avance:progress balance:balance baloncesto:basketball
barrio:neighborhood bateria:battery bebida:drink bicicleta:bike bono:bond borde:border,edge brillo:brightness calor:heat
candidato:candidate cantante:singer capacidad:capacity carretera:road cena:dinner centro:center chiste:joke chino:chinese
cine:movie circulo:circle clinico:clinical cobertura:coverage cocina:cooking,kitchen comercio:commerce,trade comision:fee
compartido:shared concierto:concert condicion:condition conflicto:conflict controlador:driver,controller credito:credit
cuadrado:square cuadricula:grid decision:decision defecto:default,defect demanda:demand,lawsuit deposito:deposit
desayuno:breakfast dividendo:dividend ecuacion:equation emisora:radio,station encargo:order energia:energy escuela:school
esquina:corner estrategia:strategy estreno:release examen:exam excepcion:exception expediente:record,case exito:success
farmacia:pharmacy festivo:holiday feriado:holiday figura:shape,figure frecuencia:frequency gasolinera:fuel genero:genre
gerente:manager gimnasio:gym gol:goal gravedad:severity habilidad:skill habito:habit herencia:inheritance hipoteca:mortgage
huesped:guest humedad:humidity impresora:printer inactivo:inactive industria:industry inestable:flaky,unstable insignia:badge
intento:attempt interes:interest jefe:manager jornada:day judicial:court juez:judge jugada:move lanzamiento:release,launch
latencia:latency leccion:lesson llegada:arrival localidad:city marco:frame margen:margin mascota:pet maximo:maximum
medico:medical,doctor minimo:minimum modificacion:change molecula:molecule motor:engine museo:museum negrita:bold
nombre_de_usuario:username novela:book ocurrencia:occurrence oculto:hidden ordenador:computer computadora:computer
papel:paper,role parque:park pasajero:passenger patente:patent patrocinador:sponsor perdida:loss periodico:newspaper
pintura:painting planeta:planet plata:silver playa:beach predeterminado:default presion:pressure primario:primary
profesor:teacher programacion:schedule,programming promocion:promotion proteina:protein queja:complaint reclamacion:claim
rectangulo:rectangle relleno:fill,padding remesa:batch rentabilidad:return,yield reproduccion:playback reproductor:player
restriccion:constraint retraso:delay rutina:routine secundario:secondary seguro:insurance,secure seleccion:selection
simulador:simulator sintoma:symptom socio:partner,member sombra:shadow subasta:auction sucursal:branch sueldo:salary
tarde:afternoon,late tecnologia:technology terminado:done tormenta:storm torneo:tournament transmision:stream
tratamiento:treatment tribunal:court turno:shift universidad:university urgente:urgent vacante:job valido:valid versiculo:verse
me_gusta:like fuera_de_la_oficina:vacation de_nuevo:again de_moda:trending codigo_fuente:source,code linea_de_comandos:command
base_de_conocimiento:knowledge lista_de_tareas:todo,task registro_de_cambios:changelog flujo_de_caja:cash
base_de_datos:database hoja_de_calculo:spreadsheet correo_electronico:email bandeja_de_entrada:inbox
solicitud_de_extraccion:pull_request solicitud_de_cambios:pull_request solicitud_de_fusion:merge_request
solicitud_de_incorporacion:pull_request peticion_de_cambios:pull_request captura_de_pantalla:screenshot pantallazo:screenshot
copia_de_seguridad:backup flujo_de_trabajo:workflow espacio_de_trabajo:workspace lista_de_reproduccion:playlist
zona_horaria:timezone huso_horario:timezone tipo_de_cambio:exchange_rate tasa_de_cambio:exchange_rate palabra_clave:keyword
iniciar_sesion:login inicio_de_sesion:login cerrar_sesion:logout pagina_web:webpage,page sitio_web:website
conjunto_de_datos:dataset cambiar_nombre:rename fecha_limite:due,deadline vista_previa:preview linea_de_tiempo:timeline
espacio_de_nombres:namespace cliente_potencial:lead dar_de_alta:create,register dar_de_baja:cancel,delete sin_leer:unread
no_leido:unread hacer_clic:click mapa_mental:mindmap codigo_postal:zip,postal inteligencia_artificial:ai ia:ai
expresion_regular:regex en_vivo:live tiempo_real:realtime red_social:social libro_de_trabajo:workbook`;

export const SPANISH_STOP_WORDS = `
el la los las lo un una unos unas de del al a ante con contra desde en entre hacia hasta para por segun sin sobre tras
y e o u ni pero que si no como cual cuales cuyo porque pues mas menos muy ya aun tambien solo cada otro otra otros otras
yo tu me te se nos le les mi mis tus su sus nuestro nuestra nuestros nuestras mio mia este esta estos estas ese esa esos esas
esto eso aquel aquella algo alguien algun alguno alguna algunos algunas mismo misma aqui alli dentro acerca traves mediante
soy es son era fue ser sea sera estar estan estoy hay ha han he hemos haber va van voy tengo tiene tienen tenemos tener hace
quiero quisiera queremos necesito necesitamos puedo puede puedes podrias podria debo favor gracias usando usar utilizando
concreto determinado especifico especifica`;
