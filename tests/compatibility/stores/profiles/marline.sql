BEGIN TRANSACTION;
CREATE TABLE directives (
            id INTEGER PRIMARY KEY AUTOINCREMENT,
            session_id TEXT NOT NULL REFERENCES sessions ON DELETE CASCADE,
            project TEXT NOT NULL,
            model TEXT NOT NULL,
            words TEXT NOT NULL,
            said_at REAL NOT NULL,
            attempts INTEGER NOT NULL
        );
INSERT INTO "directives" VALUES(1,'24e9a57474803365','@PROJECT@','work/scripted','From now on, answer in German.',1.79822876969004487998e+09,0);
CREATE TABLE entries (
            id INTEGER PRIMARY KEY,
            session_id TEXT NOT NULL REFERENCES sessions ON DELETE CASCADE,
            parent INTEGER,
            agent TEXT,
            created_at REAL NOT NULL,
            body TEXT NOT NULL
        );
INSERT INTO "entries" VALUES(1,'e97be98e0e043d10',NULL,NULL,1.79822876854613661768e+09,'{"type":"user","parts":[{"type":"text","text":"Fix add()."}],"id":"iqojsuomw"}');
INSERT INTO "entries" VALUES(2,'e97be98e0e043d10',1,NULL,1.79822876855031061173e+09,'{"type":"remark","message_id":"","text":"Git: this is not a repository\nTop level: calc.py","in_zone":true}');
INSERT INTO "entries" VALUES(3,'e97be98e0e043d10',2,NULL,1.79822876858812880519e+09,'{"type":"reply","parts":[{"type":"reasoning","text":"The sign.","signature":{"chat":{"field":"reasoning_content","details":[]}}},{"type":"tool_call","id":"vmmokf6mt","name":"read_file","arguments":"{\"path\":\"calc.py\"}","wire_id":"call_0"}],"model":"work/scripted","id":"yypd3pncv"}');
INSERT INTO "entries" VALUES(4,'e97be98e0e043d10',3,NULL,1.79822876859163451198e+09,'{"type":"tool_result","id":"vmmokf6mt","text":"1\tdef add(a, b):\n2\t    return a - b"}');
INSERT INTO "entries" VALUES(5,'e97be98e0e043d10',4,NULL,1.79822876860011553763e+09,'{"type":"reply","parts":[{"type":"tool_call","id":"7n75j2ghq","name":"edit_file","arguments":"{\"path\":\"calc.py\",\"old_text\":\"a - b\",\"new_text\":\"a + b\"}","wire_id":"call_1"}],"model":"work/scripted","id":"j662zr4pc"}');
INSERT INTO "entries" VALUES(6,'e97be98e0e043d10',5,NULL,1798228768.63259,'{"type":"tool_result","id":"7n75j2ghq","text":"Edited calc.py at line 2.","changes":[{"operation":"edit","path":"@PROJECT@/calc.py","old_text":"def add(a, b):\n    return a - b\n","new_text":"def add(a, b):\n    return a + b\n"}]}');
INSERT INTO "entries" VALUES(7,'e97be98e0e043d10',6,NULL,1.79822876864113759994e+09,'{"type":"reply","parts":[{"type":"tool_call","id":"635xpt2mk","name":"write_file","arguments":"{\"path\":\"notes.txt\",\"content\":\"Fixed.\\n\"}","wire_id":"call_2"}],"model":"work/scripted","id":"jsoitn7to"}');
INSERT INTO "entries" VALUES(8,'e97be98e0e043d10',7,NULL,1.79822876865218043325e+09,'{"type":"tool_result","id":"635xpt2mk","text":"Created notes.txt (1 lines).","changes":[{"operation":"create","path":"@PROJECT@/notes.txt","old_text":null,"new_text":"Fixed.\n"}]}');
INSERT INTO "entries" VALUES(9,'e97be98e0e043d10',8,NULL,1.79822876866017675396e+09,'{"type":"reply","parts":[{"type":"tool_call","id":"r4qxgkyw3","name":"shell","arguments":"{\"command\":\"touch built\"}","wire_id":"call_3"}],"model":"work/scripted","id":"ryqecww62"}');
INSERT INTO "entries" VALUES(10,'e97be98e0e043d10',9,NULL,1.79822876879672908785e+09,'{"type":"tool_result","id":"r4qxgkyw3","text":"[Exit code 0]"}');
INSERT INTO "entries" VALUES(11,'e97be98e0e043d10',10,NULL,1.79822876880325937271e+09,'{"type":"reply","parts":[{"type":"text","text":"It adds now."}],"model":"work/scripted","id":"t67jvlz2e"}');
INSERT INTO "entries" VALUES(12,'e97be98e0e043d10',11,NULL,1.79822876880560636523e+09,'{"type":"user","parts":[{"type":"note","text":"Files were changed, so marline now runs the project''s check."}],"id":"tlxt73df4"}');
INSERT INTO "entries" VALUES(13,'e97be98e0e043d10',12,NULL,1.79822876880593943592e+09,'{"type":"reply","parts":[{"type":"tool_call","id":"shmld7scq","name":"shell","arguments":"{\"command\":\"true\"}"}],"model":"marline","id":"ivrys2uhn"}');
INSERT INTO "entries" VALUES(14,'e97be98e0e043d10',13,NULL,1.79822876883149147036e+09,'{"type":"tool_result","id":"shmld7scq","text":"[Exit code 0]"}');
INSERT INTO "entries" VALUES(15,'e97be98e0e043d10',14,NULL,1.79822876883193564414e+09,'{"type":"reply","parts":[{"type":"text","text":"The check `true` passed."}],"model":"marline","id":"2prtvdd7f"}');
INSERT INTO "entries" VALUES(16,'e97be98e0e043d10',15,NULL,1.79822876887037014963e+09,'{"type":"rewind","id":"iqojsuomw-0","prompt_id":"iqojsuomw","files":true,"conversation":true}');
INSERT INTO "entries" VALUES(17,'e97be98e0e043d10',16,NULL,1.79822876890536475181e+09,'{"type":"redo","rewind_id":"iqojsuomw-0"}');
INSERT INTO "entries" VALUES(18,'817e2ce1816376e0',NULL,NULL,1798228768.9585,'{"type":"choice","mode":"auto"}');
INSERT INTO "entries" VALUES(19,'817e2ce1816376e0',18,NULL,1.79822876896043252949e+09,'{"type":"choice","model":"work/scripted"}');
INSERT INTO "entries" VALUES(20,'817e2ce1816376e0',19,NULL,1.79822876897792720794e+09,'{"type":"user","parts":[{"type":"text","text":"Look around."},{"type":"image","media_type":"image/gif","data":"R0lGODlhAQABAAAAACwAAAAAAQABAAACAkQBADs="},{"type":"resource","uri":"untitled:todo","name":"untitled:todo","text":"The ferry leaves at six."}],"id":"k42e5tvv5"}');
INSERT INTO "entries" VALUES(21,'817e2ce1816376e0',20,NULL,1.79822876898333096503e+09,'{"type":"remark","message_id":"","text":"Git: this is not a repository\nTop level: built, calc.py, notes.txt","in_zone":true}');
INSERT INTO "entries" VALUES(22,'817e2ce1816376e0',21,NULL,1.79822876899296045299e+09,'{"type":"reply","parts":[{"type":"tool_call","id":"qzo34y6yg","name":"update_plan","arguments":"{\"steps\":[{\"content\":\"Look around\",\"status\":\"in_progress\"}]}","wire_id":"call_4"}],"model":"work/scripted","id":"eqzv6bbpo"}');
INSERT INTO "entries" VALUES(23,'817e2ce1816376e0',22,NULL,1.79822876899403166772e+09,'{"type":"plan","steps":[{"content":"Look around","status":"in_progress"}]}');
INSERT INTO "entries" VALUES(24,'817e2ce1816376e0',23,NULL,1.79822876899485874181e+09,'{"type":"tool_result","id":"qzo34y6yg","text":"The plan is updated."}');
INSERT INTO "entries" VALUES(25,'817e2ce1816376e0',24,NULL,1.79822876900355029103e+09,'{"type":"reply","parts":[{"type":"tool_call","id":"guwafevjh","name":"shell","arguments":"{\"command\":\"seq 1000 1300\"}","wire_id":"call_5"}],"model":"work/scripted","id":"pkb7saum6"}');
INSERT INTO "entries" VALUES(26,'817e2ce1816376e0',25,NULL,1.7982287690349626541e+09,'{"type":"tool_result","id":"guwafevjh","text":"1000\n1001\n1002\n1003\n1004\n1005\n1006\n1007\n1008\n1009\n1010\n1011\n1012\n1013\n1014\n1015\n1016\n1017\n1018\n1019\n1020\n1021\n1022\n1023\n1024\n1025\n1026\n1027\n1028\n1029\n1030\n1031\n1032\n1033\n1034\n1035\n1036\n1037\n1038\n1039\n1040\n1041\n1042\n1043\n1044\n1045\n1046\n1047\n1048\n1049\n1050\n1051\n1052\n1053\n1054\n1055\n1056\n1057\n1058\n1059\n1060\n1061\n1062\n1063\n1064\n1065\n1066\n1067\n1068\n1069\n1070\n1071\n1072\n1073\n1074\n1075\n1076\n1077\n1078\n1079\n1080\n1081\n1082\n1083\n1084\n1085\n1086\n1087\n1088\n1089\n\n[618 characters left out; recall \"#guwafevjh\" has them]\n3\n1214\n1215\n1216\n1217\n1218\n1219\n1220\n1221\n1222\n1223\n1224\n1225\n1226\n1227\n1228\n1229\n1230\n1231\n1232\n1233\n1234\n1235\n1236\n1237\n1238\n1239\n1240\n1241\n1242\n1243\n1244\n1245\n1246\n1247\n1248\n1249\n1250\n1251\n1252\n1253\n1254\n1255\n1256\n1257\n1258\n1259\n1260\n1261\n1262\n1263\n1264\n1265\n1266\n1267\n1268\n1269\n1270\n1271\n1272\n1273\n1274\n1275\n1276\n1277\n1278\n1279\n1280\n1281\n1282\n1283\n1284\n1285\n1286\n1287\n1288\n1289\n1290\n1291\n1292\n1293\n1294\n1295\n1296\n1297\n1298\n1299\n1300\n[Exit code 0]","full_text":"1000\n1001\n1002\n1003\n1004\n1005\n1006\n1007\n1008\n1009\n1010\n1011\n1012\n1013\n1014\n1015\n1016\n1017\n1018\n1019\n1020\n1021\n1022\n1023\n1024\n1025\n1026\n1027\n1028\n1029\n1030\n1031\n1032\n1033\n1034\n1035\n1036\n1037\n1038\n1039\n1040\n1041\n1042\n1043\n1044\n1045\n1046\n1047\n1048\n1049\n1050\n1051\n1052\n1053\n1054\n1055\n1056\n1057\n1058\n1059\n1060\n1061\n1062\n1063\n1064\n1065\n1066\n1067\n1068\n1069\n1070\n1071\n1072\n1073\n1074\n1075\n1076\n1077\n1078\n1079\n1080\n1081\n1082\n1083\n1084\n1085\n1086\n1087\n1088\n1089\n1090\n1091\n1092\n1093\n1094\n1095\n1096\n1097\n1098\n1099\n1100\n1101\n1102\n1103\n1104\n1105\n1106\n1107\n1108\n1109\n1110\n1111\n1112\n1113\n1114\n1115\n1116\n1117\n1118\n1119\n1120\n1121\n1122\n1123\n1124\n1125\n1126\n1127\n1128\n1129\n1130\n1131\n1132\n1133\n1134\n1135\n1136\n1137\n1138\n1139\n1140\n1141\n1142\n1143\n1144\n1145\n1146\n1147\n1148\n1149\n1150\n1151\n1152\n1153\n1154\n1155\n1156\n1157\n1158\n1159\n1160\n1161\n1162\n1163\n1164\n1165\n1166\n1167\n1168\n1169\n1170\n1171\n1172\n1173\n1174\n1175\n1176\n1177\n1178\n1179\n1180\n1181\n1182\n1183\n1184\n1185\n1186\n1187\n1188\n1189\n1190\n1191\n1192\n1193\n1194\n1195\n1196\n1197\n1198\n1199\n1200\n1201\n1202\n1203\n1204\n1205\n1206\n1207\n1208\n1209\n1210\n1211\n1212\n1213\n1214\n1215\n1216\n1217\n1218\n1219\n1220\n1221\n1222\n1223\n1224\n1225\n1226\n1227\n1228\n1229\n1230\n1231\n1232\n1233\n1234\n1235\n1236\n1237\n1238\n1239\n1240\n1241\n1242\n1243\n1244\n1245\n1246\n1247\n1248\n1249\n1250\n1251\n1252\n1253\n1254\n1255\n1256\n1257\n1258\n1259\n1260\n1261\n1262\n1263\n1264\n1265\n1266\n1267\n1268\n1269\n1270\n1271\n1272\n1273\n1274\n1275\n1276\n1277\n1278\n1279\n1280\n1281\n1282\n1283\n1284\n1285\n1286\n1287\n1288\n1289\n1290\n1291\n1292\n1293\n1294\n1295\n1296\n1297\n1298\n1299\n1300\n[Exit code 0]"}');
INSERT INTO "entries" VALUES(27,'817e2ce1816376e0',26,NULL,1.7982287690451648235e+09,'{"type":"reply","parts":[{"type":"tool_call","id":"o42c2sb7g","name":"task","arguments":"{\"description\":\"Look\",\"prompt\":\"List the files.\"}","wire_id":"call_6"}],"model":"work/scripted","id":"suavrvmt7"}');
INSERT INTO "entries" VALUES(28,'817e2ce1816376e0',27,'vlgcvx7q6',1.7982287690486180782e+09,'{"type":"delegation","call_id":"o42c2sb7g","definition":"general","description":"Look","prompt":"List the files."}');
INSERT INTO "entries" VALUES(29,'817e2ce1816376e0',28,'vlgcvx7q6',1.79822876904894948012e+09,'{"type":"user","parts":[{"type":"text","text":"List the files."}],"id":"kdgj65lxg"}');
INSERT INTO "entries" VALUES(30,'817e2ce1816376e0',29,'vlgcvx7q6',1.79822876905523324009e+09,'{"type":"remark","message_id":"","text":"Git: this is not a repository\nTop level: built, calc.py, notes.txt","in_zone":true}');
INSERT INTO "entries" VALUES(31,'817e2ce1816376e0',30,'vlgcvx7q6',1.79822876906288361552e+09,'{"type":"reply","parts":[{"type":"tool_call","id":"3xnandhcx","name":"glob","arguments":"{\"pattern\":\"*.py\"}","wire_id":"call_7"}],"model":"work/scripted","id":"clixts46h"}');
INSERT INTO "entries" VALUES(32,'817e2ce1816376e0',31,'vlgcvx7q6',1.79822876907121634477e+09,'{"type":"tool_result","id":"3xnandhcx","text":"calc.py"}');
INSERT INTO "entries" VALUES(33,'817e2ce1816376e0',32,'vlgcvx7q6',1.79822876907874608038e+09,'{"type":"reply","parts":[{"type":"text","text":"There is calc.py."}],"model":"work/scripted","id":"ptbxtuekd"}');
INSERT INTO "entries" VALUES(34,'817e2ce1816376e0',33,'vlgcvx7q6',1.79822876907945704456e+09,'{"type":"delegation_end","stop_reason":"end_turn"}');
INSERT INTO "entries" VALUES(35,'817e2ce1816376e0',27,NULL,1.79822876908026385309e+09,'{"type":"tool_result","id":"o42c2sb7g","text":"There is calc.py."}');
INSERT INTO "entries" VALUES(36,'817e2ce1816376e0',35,NULL,1798228769.08784,'{"type":"reply","parts":[{"type":"text","text":"I have looked."}],"model":"work/scripted","id":"pmguag3uc"}');
INSERT INTO "entries" VALUES(37,'817e2ce1816376e0',36,NULL,1.79822876913693761825e+09,'{"type":"user","parts":[{"type":"text","text":"Something refused."}],"id":"cvbnfmpxt"}');
INSERT INTO "entries" VALUES(38,'817e2ce1816376e0',37,NULL,1.79822876914419865603e+09,'{"type":"reply","parts":[{"type":"text","text":"No."}],"model":"work/scripted","id":"mve3hb4cv"}');
INSERT INTO "entries" VALUES(39,'817e2ce1816376e0',38,NULL,1.79822876914479088785e+09,'{"type":"retraction","message_id":"cvbnfmpxt"}');
INSERT INTO "entries" VALUES(40,'817e2ce1816376e0',39,NULL,1.79822876917784142498e+09,'{"type":"user","parts":[{"type":"text","text":"Count."}],"id":"43ld5xme4"}');
INSERT INTO "entries" VALUES(41,'817e2ce1816376e0',40,NULL,1.79822876919582319262e+09,'{"type":"steering","message":{"type":"user","parts":[{"type":"text","text":"And go on."}],"id":"dspsxf4ve"}}');
INSERT INTO "entries" VALUES(42,'817e2ce1816376e0',41,NULL,1.79822876920611214634e+09,'{"type":"reply","parts":[{"type":"text","text":"One."}],"model":"work/scripted","id":"puvpbcqj7"}');
INSERT INTO "entries" VALUES(43,'817e2ce1816376e0',42,NULL,1.79822876920701789859e+09,'{"type":"user","parts":[{"type":"text","text":"And go on."}],"id":"dspsxf4ve"}');
INSERT INTO "entries" VALUES(44,'817e2ce1816376e0',43,NULL,1.79822876921468782426e+09,'{"type":"reply","parts":[{"type":"text","text":"Two."}],"model":"work/scripted","id":"kzhalmjqw"}');
INSERT INTO "entries" VALUES(45,'817e2ce1816376e0',44,NULL,1.79822876959399414065e+09,'{"type":"compaction","id":"in2rohqmn","method":"summary","kept":["kzhalmjqw"],"quoted":["k42e5tvv5","43ld5xme4","dspsxf4ve"],"clips":{},"summary":"A summary.","covers":["k42e5tvv5","dspsxf4ve"],"model":"work/small","tokens_before":2587,"tokens_after":2580}');
INSERT INTO "entries" VALUES(46,'817e2ce1816376e0',45,NULL,1.7982287695981874466e+09,'{"type":"choice","mode":"plan"}');
INSERT INTO "entries" VALUES(47,'817e2ce1816376e0',46,NULL,1.79822876962051463132e+09,'{"type":"user","parts":[{"type":"text","text":"After the summary."}],"id":"ejdamtqy3"}');
INSERT INTO "entries" VALUES(48,'817e2ce1816376e0',47,NULL,1.79822876962132310865e+09,'{"type":"remark","message_id":"ejdamtqy3","text":"Plan mode: you may read and search, but change nothing. When you know how to do the task, call submit_plan.","topic":"mode"}');
INSERT INTO "entries" VALUES(49,'817e2ce1816376e0',48,NULL,1.79822876962698221204e+09,'{"type":"remark","message_id":"","text":"Git: this is not a repository\nTop level: built, calc.py, notes.txt","in_zone":true}');
INSERT INTO "entries" VALUES(50,'817e2ce1816376e0',49,NULL,1.79822876963568949702e+09,'{"type":"reply","parts":[{"type":"text","text":"Done."}],"model":"work/scripted","id":"xrthojhiz"}');
INSERT INTO "entries" VALUES(51,'24e9a57474803365',NULL,NULL,1.79822876969093084333e+09,'{"type":"user","parts":[{"type":"text","text":"From now on, answer in German."}],"id":"sa7iu6lod"}');
INSERT INTO "entries" VALUES(52,'24e9a57474803365',51,NULL,1.7982287696957762242e+09,'{"type":"remark","message_id":"","text":"Git: this is not a repository\nTop level: built, calc.py, notes.txt","in_zone":true}');
INSERT INTO "entries" VALUES(53,'24e9a57474803365',52,NULL,1.79822876970563936237e+09,'{"type":"reply","parts":[{"type":"text","text":"Done."}],"model":"work/scripted","id":"gjwr6qqai"}');
INSERT INTO "entries" VALUES(54,'24e9a57474803365',53,NULL,1798228769.81256,'{"type":"user","parts":[{"type":"text","text":"Wait."}],"id":"adnfrmkbu"}');
INSERT INTO "entries" VALUES(55,'24e9a57474803365',54,NULL,1.79822876981909561154e+09,'{"type":"reply","parts":[{"type":"tool_call","id":"mckofglkl","name":"shell","arguments":"{\"command\":\"sleep 60\"}","wire_id":"call_8"}],"model":"work/scripted","id":"qei5qpl2g"}');
CREATE TABLE ledger (
            id INTEGER PRIMARY KEY,
            created_at REAL NOT NULL,
            session_id TEXT NOT NULL,
            turn_id TEXT NOT NULL,
            agent TEXT,
            model TEXT NOT NULL,
            purpose TEXT NOT NULL,
            input_tokens INTEGER NOT NULL,
            output_tokens INTEGER NOT NULL,
            cache_read_tokens INTEGER NOT NULL,
            cache_write_tokens INTEGER NOT NULL,
            cost_usd REAL
        );
INSERT INTO "ledger" VALUES(1,1.79822876858624839781e+09,'e97be98e0e043d10','i344dxcmg',NULL,'work/scripted','main',1980,34,0,0,0.002048);
INSERT INTO "ledger" VALUES(2,1.79822876859955167773e+09,'e97be98e0e043d10','i344dxcmg',NULL,'work/scripted','main',2049,36,0,0,0.002121);
INSERT INTO "ledger" VALUES(3,1.79822876864058494566e+09,'e97be98e0e043d10','i344dxcmg',NULL,'work/scripted','main',2119,33,0,0,0.002185);
INSERT INTO "ledger" VALUES(4,1798228768.65964,'e97be98e0e043d10','i344dxcmg',NULL,'work/scripted','main',2185,27,0,0,0.002239);
INSERT INTO "ledger" VALUES(5,1.79822876880284619324e+09,'e97be98e0e043d10','i344dxcmg',NULL,'work/scripted','main',2241,6,0,0,0.002253);
INSERT INTO "ledger" VALUES(6,1.79822876899227952957e+09,'817e2ce1816376e0','ijw5lekus',NULL,'work/scripted','main',2072,38,0,0,0.002148);
INSERT INTO "ledger" VALUES(7,1.79822876900288605682e+09,'817e2ce1816376e0','ijw5lekus',NULL,'work/scripted','main',2141,27,0,0,0.002195);
INSERT INTO "ledger" VALUES(8,1.79822876904450488092e+09,'817e2ce1816376e0','ijw5lekus',NULL,'work/scripted','main',2479,33,0,0,0.002545);
INSERT INTO "ledger" VALUES(9,1.79822876906238055235e+09,'817e2ce1816376e0','ijw5lekus','vlgcvx7q6','work/scripted','subagent',1709,25,0,0,0.001759);
INSERT INTO "ledger" VALUES(10,1.79822876907825112344e+09,'817e2ce1816376e0','ijw5lekus','vlgcvx7q6','work/scripted','subagent',1762,8,0,0,0.001778);
INSERT INTO "ledger" VALUES(11,1.79822876908745288848e+09,'817e2ce1816376e0','ijw5lekus',NULL,'work/scripted','main',2542,7,0,0,0.002556);
INSERT INTO "ledger" VALUES(12,1798228769.14381,'817e2ce1816376e0','sifydizxv',NULL,'work/scripted','main',2566,12,0,0,0.00259);
INSERT INTO "ledger" VALUES(13,1.79822876920561385157e+09,'817e2ce1816376e0','jv2z4kh7l',NULL,'work/scripted','main',2563,44,0,0,0.002651);
INSERT INTO "ledger" VALUES(14,1.79822876921426558498e+09,'817e2ce1816376e0','jv2z4kh7l',NULL,'work/scripted','main',2582,4,0,0,0.00259);
INSERT INTO "ledger" VALUES(15,1.79822876959323811529e+09,'817e2ce1816376e0','b53ampfwd',NULL,'work/small','compaction',566,6,0,0,NULL);
INSERT INTO "ledger" VALUES(16,1.79822876963516807558e+09,'817e2ce1816376e0','6pptdhqeh',NULL,'work/scripted','main',2168,5,0,0,0.002178);
INSERT INTO "ledger" VALUES(17,1798228769.70523,'24e9a57474803365','s5ixzkd3f',NULL,'work/scripted','main',2018,5,0,0,0.002028);
INSERT INTO "ledger" VALUES(18,1.79822876981862068176e+09,'24e9a57474803365','5qmthu4sj',NULL,'work/scripted','main',2036,26,0,0,0.002088);
CREATE TABLE memories (
            id INTEGER PRIMARY KEY AUTOINCREMENT,
            project TEXT,
            text TEXT NOT NULL,
            updated_at REAL NOT NULL
        );
INSERT INTO "memories" VALUES(1,NULL,'Call me Sam.',1.79822876893479824062e+09);
INSERT INTO "memories" VALUES(2,'@PROJECT@','Use tabs here.',1.7982287689428143501e+09);
CREATE TABLE rules (
            project TEXT NOT NULL,
            effect TEXT NOT NULL,
            rule TEXT NOT NULL,
            PRIMARY KEY (project, rule)
        );
INSERT INTO "rules" VALUES('@PROJECT@','allow','shell(make test)');
INSERT INTO "rules" VALUES('@PROJECT@','deny','read(*.sqlite)');
CREATE TABLE sessions (
            id TEXT PRIMARY KEY,
            cwd TEXT NOT NULL,
            title TEXT,
            created_at REAL NOT NULL,
            updated_at REAL NOT NULL
        );
INSERT INTO "sessions" VALUES('e97be98e0e043d10','@PROJECT@','Fix add().',1.79822876845279073718e+09,1.79822876880560636523e+09);
INSERT INTO "sessions" VALUES('817e2ce1816376e0','@PROJECT@','Look around.',1.79822876895072913169e+09,1.79822876962051463132e+09);
INSERT INTO "sessions" VALUES('24e9a57474803365','@PROJECT@','From now on, answer in German.',1.79822876966099643707e+09,1798228769.81256);
CREATE INDEX sessions_by_time ON sessions (updated_at, id);
CREATE INDEX entries_by_session ON entries (session_id, id);
CREATE INDEX ledger_by_session ON ledger (session_id, turn_id);
DELETE FROM "sqlite_sequence";
INSERT INTO "sqlite_sequence" VALUES('memories',2);
INSERT INTO "sqlite_sequence" VALUES('directives',1);
COMMIT;
PRAGMA user_version = 2;
