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
INSERT INTO "directives" VALUES(1,'133326ca0880341b','@PROJECT@','work/scripted','From now on, answer in German.',1.79821265340901446341e+09,0);
CREATE TABLE entries (
            id INTEGER PRIMARY KEY,
            session_id TEXT NOT NULL REFERENCES sessions ON DELETE CASCADE,
            parent INTEGER,
            agent TEXT,
            created_at REAL NOT NULL,
            body TEXT NOT NULL
        );
INSERT INTO "entries" VALUES(1,'5c25984d65fe3c61',NULL,NULL,1.7982126520117032528e+09,'{"type":"user","parts":[{"type":"text","text":"Fix add()."}],"id":"gvrea5x33"}');
INSERT INTO "entries" VALUES(2,'5c25984d65fe3c61',1,NULL,1.79821265204471635815e+09,'{"type":"reply","parts":[{"type":"reasoning","text":"The sign.","signature":{"chat":{"field":"reasoning_content","details":[]}}},{"type":"tool_call","id":"vijnhq3lc","name":"read_file","arguments":"{\"path\":\"calc.py\"}","wire_id":"call_0"}],"model":"work/scripted","id":"ebnl2rxzs"}');
INSERT INTO "entries" VALUES(3,'5c25984d65fe3c61',2,NULL,1.79821265205005860325e+09,'{"type":"tool_result","id":"vijnhq3lc","text":"1\tdef add(a, b):\n2\t    return a - b"}');
INSERT INTO "entries" VALUES(4,'5c25984d65fe3c61',3,NULL,1.79821265206001973152e+09,'{"type":"reply","parts":[{"type":"tool_call","id":"r2plq4dvb","name":"edit_file","arguments":"{\"path\":\"calc.py\",\"old_text\":\"a - b\",\"new_text\":\"a + b\"}","wire_id":"call_1"}],"model":"work/scripted","id":"pnbwxcelc"}');
INSERT INTO "entries" VALUES(5,'5c25984d65fe3c61',4,NULL,1.79821265211205220217e+09,'{"type":"tool_result","id":"r2plq4dvb","text":"Edited calc.py at line 2.","changes":[{"operation":"edit","path":"@PROJECT@/calc.py","old_text":"def add(a, b):\n    return a - b\n","new_text":"def add(a, b):\n    return a + b\n"}]}');
INSERT INTO "entries" VALUES(6,'5c25984d65fe3c61',5,NULL,1.79821265212449884411e+09,'{"type":"reply","parts":[{"type":"tool_call","id":"ejp4fadnq","name":"write_file","arguments":"{\"path\":\"notes.txt\",\"content\":\"Fixed.\\n\"}","wire_id":"call_2"}],"model":"work/scripted","id":"7rtgq7e2n"}');
INSERT INTO "entries" VALUES(7,'5c25984d65fe3c61',6,NULL,1.79821265213805031773e+09,'{"type":"tool_result","id":"ejp4fadnq","text":"Created notes.txt (1 lines).","changes":[{"operation":"create","path":"@PROJECT@/notes.txt","old_text":null,"new_text":"Fixed.\n"}]}');
INSERT INTO "entries" VALUES(8,'5c25984d65fe3c61',7,NULL,1798212652.15665,'{"type":"reply","parts":[{"type":"tool_call","id":"yvkdrsqsz","name":"shell","arguments":"{\"command\":\"touch built\"}","wire_id":"call_3"}],"model":"work/scripted","id":"xyabhk4zn"}');
INSERT INTO "entries" VALUES(9,'5c25984d65fe3c61',8,NULL,1.79821265233537387843e+09,'{"type":"tool_result","id":"yvkdrsqsz","text":"[Exit code 0]"}');
INSERT INTO "entries" VALUES(10,'5c25984d65fe3c61',9,NULL,1.79821265234711885451e+09,'{"type":"reply","parts":[{"type":"text","text":"It adds now."}],"model":"work/scripted","id":"lro2slp4i"}');
INSERT INTO "entries" VALUES(11,'5c25984d65fe3c61',10,NULL,1.79821265238492059707e+09,'{"type":"rewind","id":"dpoarlljz","prompt_id":"gvrea5x33","files":true,"conversation":true}');
INSERT INTO "entries" VALUES(12,'5c25984d65fe3c61',11,NULL,1.79821265241700482375e+09,'{"type":"redo","rewind_id":"dpoarlljz"}');
INSERT INTO "entries" VALUES(13,'6c1c15fa74c2253a',NULL,NULL,1.79821265251029062271e+09,'{"type":"choice","mode":"auto"}');
INSERT INTO "entries" VALUES(14,'6c1c15fa74c2253a',13,NULL,1.79821265251439666747e+09,'{"type":"choice","model":"work/scripted"}');
INSERT INTO "entries" VALUES(15,'6c1c15fa74c2253a',14,NULL,1.79821265253535127635e+09,'{"type":"user","parts":[{"type":"text","text":"Look around."},{"type":"image","media_type":"image/gif","data":"R0lGODlhAQABAAAAACwAAAAAAQABAAACAkQBADs="},{"type":"resource","uri":"untitled:todo","name":"untitled:todo","text":"The ferry leaves at six."}],"id":"nah2dn5qe"}');
INSERT INTO "entries" VALUES(16,'6c1c15fa74c2253a',15,NULL,1.79821265254821896547e+09,'{"type":"reply","parts":[{"type":"tool_call","id":"bqvngnovi","name":"update_plan","arguments":"{\"steps\":[{\"content\":\"Look around\",\"status\":\"in_progress\"}]}","wire_id":"call_4"}],"model":"work/scripted","id":"tib5jpwbq"}');
INSERT INTO "entries" VALUES(17,'6c1c15fa74c2253a',16,NULL,1.7982126525487558842e+09,'{"type":"plan","steps":[{"content":"Look around","status":"in_progress"}]}');
INSERT INTO "entries" VALUES(18,'6c1c15fa74c2253a',17,NULL,1.79821265254908800122e+09,'{"type":"tool_result","id":"bqvngnovi","text":"The plan is updated."}');
INSERT INTO "entries" VALUES(19,'6c1c15fa74c2253a',18,NULL,1.79821265256562614438e+09,'{"type":"reply","parts":[{"type":"tool_call","id":"2ffahozup","name":"shell","arguments":"{\"command\":\"seq 1000 1300\"}","wire_id":"call_5"}],"model":"work/scripted","id":"lgqn4cyvk"}');
INSERT INTO "entries" VALUES(20,'6c1c15fa74c2253a',19,NULL,1.79821265263435101514e+09,'{"type":"tool_result","id":"2ffahozup","text":"1000\n1001\n1002\n1003\n1004\n1005\n1006\n1007\n1008\n1009\n1010\n1011\n1012\n1013\n1014\n1015\n1016\n1017\n1018\n1019\n1020\n1021\n1022\n1023\n1024\n1025\n1026\n1027\n1028\n1029\n1030\n1031\n1032\n1033\n1034\n1035\n1036\n1037\n1038\n1039\n1040\n1041\n1042\n1043\n1044\n1045\n1046\n1047\n1048\n1049\n1050\n1051\n1052\n1053\n1054\n1055\n1056\n1057\n1058\n1059\n1060\n1061\n1062\n1063\n1064\n1065\n1066\n1067\n1068\n1069\n1070\n1071\n1072\n1073\n1074\n1075\n1076\n1077\n1078\n1079\n1080\n1081\n1082\n1083\n1084\n1085\n1086\n1087\n1088\n1089\n\n[618 characters left out; recall \"#2ffahozup\" has them]\n3\n1214\n1215\n1216\n1217\n1218\n1219\n1220\n1221\n1222\n1223\n1224\n1225\n1226\n1227\n1228\n1229\n1230\n1231\n1232\n1233\n1234\n1235\n1236\n1237\n1238\n1239\n1240\n1241\n1242\n1243\n1244\n1245\n1246\n1247\n1248\n1249\n1250\n1251\n1252\n1253\n1254\n1255\n1256\n1257\n1258\n1259\n1260\n1261\n1262\n1263\n1264\n1265\n1266\n1267\n1268\n1269\n1270\n1271\n1272\n1273\n1274\n1275\n1276\n1277\n1278\n1279\n1280\n1281\n1282\n1283\n1284\n1285\n1286\n1287\n1288\n1289\n1290\n1291\n1292\n1293\n1294\n1295\n1296\n1297\n1298\n1299\n1300\n[Exit code 0]","full_text":"1000\n1001\n1002\n1003\n1004\n1005\n1006\n1007\n1008\n1009\n1010\n1011\n1012\n1013\n1014\n1015\n1016\n1017\n1018\n1019\n1020\n1021\n1022\n1023\n1024\n1025\n1026\n1027\n1028\n1029\n1030\n1031\n1032\n1033\n1034\n1035\n1036\n1037\n1038\n1039\n1040\n1041\n1042\n1043\n1044\n1045\n1046\n1047\n1048\n1049\n1050\n1051\n1052\n1053\n1054\n1055\n1056\n1057\n1058\n1059\n1060\n1061\n1062\n1063\n1064\n1065\n1066\n1067\n1068\n1069\n1070\n1071\n1072\n1073\n1074\n1075\n1076\n1077\n1078\n1079\n1080\n1081\n1082\n1083\n1084\n1085\n1086\n1087\n1088\n1089\n1090\n1091\n1092\n1093\n1094\n1095\n1096\n1097\n1098\n1099\n1100\n1101\n1102\n1103\n1104\n1105\n1106\n1107\n1108\n1109\n1110\n1111\n1112\n1113\n1114\n1115\n1116\n1117\n1118\n1119\n1120\n1121\n1122\n1123\n1124\n1125\n1126\n1127\n1128\n1129\n1130\n1131\n1132\n1133\n1134\n1135\n1136\n1137\n1138\n1139\n1140\n1141\n1142\n1143\n1144\n1145\n1146\n1147\n1148\n1149\n1150\n1151\n1152\n1153\n1154\n1155\n1156\n1157\n1158\n1159\n1160\n1161\n1162\n1163\n1164\n1165\n1166\n1167\n1168\n1169\n1170\n1171\n1172\n1173\n1174\n1175\n1176\n1177\n1178\n1179\n1180\n1181\n1182\n1183\n1184\n1185\n1186\n1187\n1188\n1189\n1190\n1191\n1192\n1193\n1194\n1195\n1196\n1197\n1198\n1199\n1200\n1201\n1202\n1203\n1204\n1205\n1206\n1207\n1208\n1209\n1210\n1211\n1212\n1213\n1214\n1215\n1216\n1217\n1218\n1219\n1220\n1221\n1222\n1223\n1224\n1225\n1226\n1227\n1228\n1229\n1230\n1231\n1232\n1233\n1234\n1235\n1236\n1237\n1238\n1239\n1240\n1241\n1242\n1243\n1244\n1245\n1246\n1247\n1248\n1249\n1250\n1251\n1252\n1253\n1254\n1255\n1256\n1257\n1258\n1259\n1260\n1261\n1262\n1263\n1264\n1265\n1266\n1267\n1268\n1269\n1270\n1271\n1272\n1273\n1274\n1275\n1276\n1277\n1278\n1279\n1280\n1281\n1282\n1283\n1284\n1285\n1286\n1287\n1288\n1289\n1290\n1291\n1292\n1293\n1294\n1295\n1296\n1297\n1298\n1299\n1300\n[Exit code 0]"}');
INSERT INTO "entries" VALUES(21,'6c1c15fa74c2253a',20,NULL,1.7982126526468880177e+09,'{"type":"reply","parts":[{"type":"tool_call","id":"nuwdqdpit","name":"task","arguments":"{\"description\":\"Look\",\"prompt\":\"List the files.\"}","wire_id":"call_6"}],"model":"work/scripted","id":"cyetjg7sj"}');
INSERT INTO "entries" VALUES(22,'6c1c15fa74c2253a',21,'kg5ux7ora',1.7982126526482362747e+09,'{"type":"delegation","call_id":"nuwdqdpit","definition":"general","description":"Look","prompt":"List the files."}');
INSERT INTO "entries" VALUES(23,'6c1c15fa74c2253a',22,'kg5ux7ora',1.7982126526483652592e+09,'{"type":"user","parts":[{"type":"text","text":"List the files."}],"id":"nzrwvfmmy"}');
INSERT INTO "entries" VALUES(24,'6c1c15fa74c2253a',23,'kg5ux7ora',1798212652.65602,'{"type":"reply","parts":[{"type":"tool_call","id":"uf4dgbszw","name":"glob","arguments":"{\"pattern\":\"*.py\"}","wire_id":"call_7"}],"model":"work/scripted","id":"lcrjr2wth"}');
INSERT INTO "entries" VALUES(25,'6c1c15fa74c2253a',24,'kg5ux7ora',1.79821265266058325765e+09,'{"type":"tool_result","id":"uf4dgbszw","text":"calc.py"}');
INSERT INTO "entries" VALUES(26,'6c1c15fa74c2253a',25,'kg5ux7ora',1.79821265266993474962e+09,'{"type":"reply","parts":[{"type":"text","text":"There is calc.py."}],"model":"work/scripted","id":"5lzfuypfp"}');
INSERT INTO "entries" VALUES(27,'6c1c15fa74c2253a',26,'kg5ux7ora',1.7982126526702420712e+09,'{"type":"delegation_end","stop_reason":"end_turn"}');
INSERT INTO "entries" VALUES(28,'6c1c15fa74c2253a',21,NULL,1.7982126526705884933e+09,'{"type":"tool_result","id":"nuwdqdpit","text":"There is calc.py."}');
INSERT INTO "entries" VALUES(29,'6c1c15fa74c2253a',28,NULL,1.79821265267845320696e+09,'{"type":"reply","parts":[{"type":"text","text":"I have looked."}],"model":"work/scripted","id":"hunpo6iqg"}');
INSERT INTO "entries" VALUES(30,'6c1c15fa74c2253a',29,NULL,1.79821265272809410092e+09,'{"type":"user","parts":[{"type":"text","text":"Something refused."}],"id":"pjm3bfjou"}');
INSERT INTO "entries" VALUES(31,'6c1c15fa74c2253a',30,NULL,1.79821265273715543741e+09,'{"type":"reply","parts":[{"type":"text","text":"No."}],"model":"work/scripted","id":"ncndavqe5"}');
INSERT INTO "entries" VALUES(32,'6c1c15fa74c2253a',31,NULL,1.79821265273745346064e+09,'{"type":"retraction","message_id":"pjm3bfjou"}');
INSERT INTO "entries" VALUES(33,'6c1c15fa74c2253a',32,NULL,1.79821265278626465792e+09,'{"type":"user","parts":[{"type":"text","text":"Count."}],"id":"aiop74q2k"}');
INSERT INTO "entries" VALUES(34,'6c1c15fa74c2253a',33,NULL,1.79821265282806015011e+09,'{"type":"steering","message":{"type":"user","parts":[{"type":"text","text":"And go on."}],"id":"bnz26ix7v"}}');
INSERT INTO "entries" VALUES(35,'6c1c15fa74c2253a',34,NULL,1.79821265283950090406e+09,'{"type":"reply","parts":[{"type":"text","text":"One."}],"model":"work/scripted","id":"xwsy7tvzx"}');
INSERT INTO "entries" VALUES(36,'6c1c15fa74c2253a',35,NULL,1.79821265284401321407e+09,'{"type":"user","parts":[{"type":"text","text":"And go on."}],"id":"bnz26ix7v"}');
INSERT INTO "entries" VALUES(37,'6c1c15fa74c2253a',36,NULL,1.79821265285300898551e+09,'{"type":"reply","parts":[{"type":"text","text":"Two."}],"model":"work/scripted","id":"273ejpd3t"}');
INSERT INTO "entries" VALUES(38,'6c1c15fa74c2253a',37,NULL,1.79821265328474903105e+09,'{"type":"compaction","id":"kpvlfd53s","method":"summary","kept":["273ejpd3t"],"quoted":["nah2dn5qe","aiop74q2k","bnz26ix7v"],"clips":{},"summary":"A summary.","covers":["nah2dn5qe","bnz26ix7v"],"model":"work/small","tokens_before":2441,"tokens_after":2376}');
INSERT INTO "entries" VALUES(39,'6c1c15fa74c2253a',38,NULL,1.79821265328818106652e+09,'{"type":"choice","mode":"plan"}');
INSERT INTO "entries" VALUES(40,'6c1c15fa74c2253a',39,NULL,1.79821265333403038978e+09,'{"type":"user","parts":[{"type":"text","text":"After the summary."}],"id":"ndbznw6m3"}');
INSERT INTO "entries" VALUES(41,'6c1c15fa74c2253a',40,NULL,1.79821265333443737035e+09,'{"type":"remark","message_id":"ndbznw6m3","text":"Plan mode: you may read and search, but change nothing. When you know how to do the task, call submit_plan.","topic":"mode"}');
INSERT INTO "entries" VALUES(42,'6c1c15fa74c2253a',41,NULL,1.7982126533428835869e+09,'{"type":"reply","parts":[{"type":"text","text":"Done."}],"model":"work/scripted","id":"enxsysk3j"}');
INSERT INTO "entries" VALUES(43,'133326ca0880341b',NULL,NULL,1.79821265340747475625e+09,'{"type":"user","parts":[{"type":"text","text":"From now on, answer in German."}],"id":"o5a5li3kr"}');
INSERT INTO "entries" VALUES(44,'133326ca0880341b',43,NULL,1.79821265341445803639e+09,'{"type":"reply","parts":[{"type":"text","text":"Done."}],"model":"work/scripted","id":"iwlbugmxx"}');
INSERT INTO "entries" VALUES(45,'133326ca0880341b',44,NULL,1.79821265354508280751e+09,'{"type":"user","parts":[{"type":"text","text":"Wait."}],"id":"2c6f7j5wp"}');
INSERT INTO "entries" VALUES(46,'133326ca0880341b',45,NULL,1.79821265355246782307e+09,'{"type":"reply","parts":[{"type":"tool_call","id":"y4csufzen","name":"shell","arguments":"{\"command\":\"sleep 60\"}","wire_id":"call_8"}],"model":"work/scripted","id":"vaufi4a2y"}');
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
INSERT INTO "ledger" VALUES(1,1.79821265204441237454e+09,'5c25984d65fe3c61','jkxltxnto',NULL,'work/scripted','main',1839,34,0,0,0.001907);
INSERT INTO "ledger" VALUES(2,1.7982126520597367286e+09,'5c25984d65fe3c61','jkxltxnto',NULL,'work/scripted','main',1908,36,0,0,0.00198);
INSERT INTO "ledger" VALUES(3,1.79821265212427878381e+09,'5c25984d65fe3c61','jkxltxnto',NULL,'work/scripted','main',1977,33,0,0,0.002043);
INSERT INTO "ledger" VALUES(4,1.79821265215641236303e+09,'5c25984d65fe3c61','jkxltxnto',NULL,'work/scripted','main',2043,27,0,0,0.002097);
INSERT INTO "ledger" VALUES(5,1.79821265234692406658e+09,'5c25984d65fe3c61','jkxltxnto',NULL,'work/scripted','main',2099,6,0,0,0.002111);
INSERT INTO "ledger" VALUES(6,1.79821265254803228377e+09,'6c1c15fa74c2253a','xoxipprqz',NULL,'work/scripted','main',1926,38,0,0,0.002002);
INSERT INTO "ledger" VALUES(7,1.79821265256543493275e+09,'6c1c15fa74c2253a','xoxipprqz',NULL,'work/scripted','main',1995,27,0,0,0.002049);
INSERT INTO "ledger" VALUES(8,1.79821265264666342738e+09,'6c1c15fa74c2253a','xoxipprqz',NULL,'work/scripted','main',2333,33,0,0,0.002399);
INSERT INTO "ledger" VALUES(9,1.79821265265580534928e+09,'6c1c15fa74c2253a','xoxipprqz','kg5ux7ora','work/scripted','subagent',1563,25,0,0,0.001613);
INSERT INTO "ledger" VALUES(10,1.7982126526697463989e+09,'6c1c15fa74c2253a','xoxipprqz','kg5ux7ora','work/scripted','subagent',1616,8,0,0,0.001632);
INSERT INTO "ledger" VALUES(11,1.79821265267827653882e+09,'6c1c15fa74c2253a','xoxipprqz',NULL,'work/scripted','main',2396,7,0,0,0.00241);
INSERT INTO "ledger" VALUES(12,1.79821265273695468905e+09,'6c1c15fa74c2253a','6puqrfmvj',NULL,'work/scripted','main',2420,12,0,0,0.002444);
INSERT INTO "ledger" VALUES(13,1.7982126528393170833e+09,'6c1c15fa74c2253a','kwslfbqt2',NULL,'work/scripted','main',2417,44,0,0,0.002505);
INSERT INTO "ledger" VALUES(14,1.7982126528528254032e+09,'6c1c15fa74c2253a','kwslfbqt2',NULL,'work/scripted','main',2436,4,0,0,0.002444);
INSERT INTO "ledger" VALUES(15,1.79821265328438973426e+09,'6c1c15fa74c2253a','xmpomizmn',NULL,'work/small','compaction',566,6,0,0,NULL);
INSERT INTO "ledger" VALUES(16,1.79821265334269547462e+09,'6c1c15fa74c2253a','64r5nh726',NULL,'work/scripted','main',2022,5,0,0,0.002032);
INSERT INTO "ledger" VALUES(17,1.79821265341430163386e+09,'133326ca0880341b','hi3hc5bui',NULL,'work/scripted','main',1872,5,0,0,0.001882);
INSERT INTO "ledger" VALUES(18,1.79821265355226087567e+09,'133326ca0880341b','te5lwbfxd',NULL,'work/scripted','main',1890,26,0,0,0.001942);
CREATE TABLE memories (
            id INTEGER PRIMARY KEY AUTOINCREMENT,
            project TEXT,
            text TEXT NOT NULL,
            updated_at REAL NOT NULL
        );
INSERT INTO "memories" VALUES(1,NULL,'Call me Sam.',1.79821265247993898389e+09);
INSERT INTO "memories" VALUES(2,'@PROJECT@','Use tabs here.',1.79821265248905420297e+09);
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
INSERT INTO "sessions" VALUES('5c25984d65fe3c61','@PROJECT@','Fix add().',1.79821265191452980044e+09,1.79821265241700482375e+09);
INSERT INTO "sessions" VALUES('6c1c15fa74c2253a','@PROJECT@','Look around.',1.79821265249945926663e+09,1.7982126533428835869e+09);
INSERT INTO "sessions" VALUES('133326ca0880341b','@PROJECT@','From now on, answer in German.',1.79821265337202763553e+09,1.79821265355246782307e+09);
CREATE INDEX sessions_by_time ON sessions (updated_at, id);
CREATE INDEX entries_by_session ON entries (session_id, id);
CREATE INDEX ledger_by_session ON ledger (session_id, turn_id);
DELETE FROM "sqlite_sequence";
INSERT INTO "sqlite_sequence" VALUES('memories',2);
INSERT INTO "sqlite_sequence" VALUES('directives',1);
COMMIT;
PRAGMA user_version = 2;
