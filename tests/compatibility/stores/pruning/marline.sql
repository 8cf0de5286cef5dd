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
INSERT INTO "directives" VALUES(1,'31ee437c96913e11','@PROJECT@','work/scripted','From now on, answer in German.',1.79871314271324610712e+09,0);
CREATE TABLE entries (
            id INTEGER PRIMARY KEY,
            session_id TEXT NOT NULL REFERENCES sessions ON DELETE CASCADE,
            parent INTEGER,
            agent TEXT,
            created_at REAL NOT NULL,
            body TEXT NOT NULL
        );
INSERT INTO "entries" VALUES(1,'cb30ea5c8df4ff69',NULL,NULL,1.79871314168197178845e+09,'{"type":"user","parts":[{"type":"text","text":"Fix add()."}],"id":"ch7lpjaiu"}');
INSERT INTO "entries" VALUES(2,'cb30ea5c8df4ff69',1,NULL,1.79871314168430495262e+09,'{"type":"remark","message_id":"","text":"Git: this is not a repository\nTop level: calc.py","in_zone":true}');
INSERT INTO "entries" VALUES(3,'cb30ea5c8df4ff69',2,NULL,1.79871314169952416423e+09,'{"type":"reply","parts":[{"type":"reasoning","text":"The sign.","signature":{"chat":{"field":"reasoning_content","details":[]}}},{"type":"tool_call","id":"snkuqls34","name":"read_file","arguments":"{\"path\":\"calc.py\"}","wire_id":"call_0"}],"model":"work/scripted","id":"kv475xmgh"}');
INSERT INTO "entries" VALUES(4,'cb30ea5c8df4ff69',3,NULL,1.79871314170120549205e+09,'{"type":"tool_result","id":"snkuqls34","text":"1\tdef add(a, b):\n2\t    return a - b"}');
INSERT INTO "entries" VALUES(5,'cb30ea5c8df4ff69',4,NULL,1.79871314170551371575e+09,'{"type":"reply","parts":[{"type":"tool_call","id":"jz6as2fm4","name":"edit_file","arguments":"{\"path\":\"calc.py\",\"old_text\":\"a - b\",\"new_text\":\"a + b\"}","wire_id":"call_1"}],"model":"work/scripted","id":"wkamhec5c"}');
INSERT INTO "entries" VALUES(6,'cb30ea5c8df4ff69',5,NULL,1798713141.72114,'{"type":"tool_result","id":"jz6as2fm4","text":"Edited calc.py at line 2.","changes":[{"operation":"edit","path":"@PROJECT@/calc.py","old_text":"def add(a, b):\n    return a - b\n","new_text":"def add(a, b):\n    return a + b\n"}]}');
INSERT INTO "entries" VALUES(7,'cb30ea5c8df4ff69',6,NULL,1.79871314172543048863e+09,'{"type":"reply","parts":[{"type":"tool_call","id":"bbjzzskyw","name":"write_file","arguments":"{\"path\":\"notes.txt\",\"content\":\"Fixed.\\n\"}","wire_id":"call_2"}],"model":"work/scripted","id":"jbdfcdxjh"}');
INSERT INTO "entries" VALUES(8,'cb30ea5c8df4ff69',7,NULL,1.79871314173011302944e+09,'{"type":"tool_result","id":"bbjzzskyw","text":"Created notes.txt (1 lines).","changes":[{"operation":"create","path":"@PROJECT@/notes.txt","old_text":null,"new_text":"Fixed.\n"}]}');
INSERT INTO "entries" VALUES(9,'cb30ea5c8df4ff69',8,NULL,1.7987131417339160442e+09,'{"type":"reply","parts":[{"type":"tool_call","id":"cwxpvfzai","name":"shell","arguments":"{\"command\":\"touch built\"}","wire_id":"call_3"}],"model":"work/scripted","id":"hvmng54e6"}');
INSERT INTO "entries" VALUES(10,'cb30ea5c8df4ff69',9,NULL,1.79871314181891345978e+09,'{"type":"tool_result","id":"cwxpvfzai","text":"[Exit code 0]"}');
INSERT INTO "entries" VALUES(11,'cb30ea5c8df4ff69',10,NULL,1.79871314182307553289e+09,'{"type":"reply","parts":[{"type":"tool_call","id":"hltfpfyyu","name":"move_file","arguments":"{\"source\":\"built\",\"destination\":\"ready\"}","wire_id":"call_4"}],"model":"work/scripted","id":"grtvxwiva"}');
INSERT INTO "entries" VALUES(12,'cb30ea5c8df4ff69',11,NULL,1.79871314182661628721e+09,'{"type":"tool_result","id":"hltfpfyyu","text":"Moved built to ready."}');
INSERT INTO "entries" VALUES(13,'cb30ea5c8df4ff69',12,NULL,1.79871314182988262177e+09,'{"type":"reply","parts":[{"type":"text","text":"It adds now."}],"model":"work/scripted","id":"vh2fhpk2j"}');
INSERT INTO "entries" VALUES(14,'cb30ea5c8df4ff69',13,NULL,1.79871314183095073698e+09,'{"type":"user","parts":[{"type":"note","text":"Files were changed, so marline now runs the project''s check."}],"id":"46kkwnqlt"}');
INSERT INTO "entries" VALUES(15,'cb30ea5c8df4ff69',14,NULL,1.79871314183117151264e+09,'{"type":"reply","parts":[{"type":"tool_call","id":"cx6ffr6xg","name":"shell","arguments":"{\"command\":\"true\"}"}],"model":"marline","id":"fwwy6bsud"}');
INSERT INTO "entries" VALUES(16,'cb30ea5c8df4ff69',15,NULL,1.79871314184487485882e+09,'{"type":"tool_result","id":"cx6ffr6xg","text":"[Exit code 0]"}');
INSERT INTO "entries" VALUES(17,'cb30ea5c8df4ff69',16,NULL,1.79871314184510445598e+09,'{"type":"reply","parts":[{"type":"text","text":"The check `true` passed."}],"model":"marline","id":"nn2l7hy3r"}');
INSERT INTO "entries" VALUES(18,'cb30ea5c8df4ff69',17,NULL,1.79871314185109615326e+09,'{"type":"turn_end","turn_id":"ch7lpjaiu","stop_reason":"end_turn","message":"The check `true` passed.","check":"passed"}');
INSERT INTO "entries" VALUES(19,'cb30ea5c8df4ff69',18,NULL,1.79871314186857604979e+09,'{"type":"rewind","id":"ch7lpjaiu#0","prompt_id":"ch7lpjaiu","files":true,"conversation":true}');
INSERT INTO "entries" VALUES(20,'cb30ea5c8df4ff69',19,NULL,1.79871314188790249822e+09,'{"type":"redo","rewind_id":"ch7lpjaiu#0"}');
INSERT INTO "entries" VALUES(21,'aefd2d2392d5c481',NULL,NULL,1.79871314191389894488e+09,'{"type":"choice","mode":"auto"}');
INSERT INTO "entries" VALUES(22,'aefd2d2392d5c481',21,NULL,1.79871314191464638709e+09,'{"type":"choice","model":"work/scripted"}');
INSERT INTO "entries" VALUES(23,'aefd2d2392d5c481',22,NULL,1.79871314192497253415e+09,'{"type":"user","parts":[{"type":"text","text":"Look around."},{"type":"image","media_type":"image/gif","data":"R0lGODlhAQABAAAAACwAAAAAAQABAAACAkQBADs="},{"type":"resource","uri":"untitled:todo","name":"untitled:todo","text":"The ferry leaves at six."}],"id":"5ttsof4yi"}');
INSERT INTO "entries" VALUES(24,'aefd2d2392d5c481',23,NULL,1.79871314192585873611e+09,'{"type":"remark","message_id":"5ttsof4yi","text":"Auto mode: edits and commands run unasked, with no sandbox.","topic":"mode"}');
INSERT INTO "entries" VALUES(25,'aefd2d2392d5c481',24,NULL,1.79871314192807102202e+09,'{"type":"remark","message_id":"","text":"Git: this is not a repository\nTop level: calc.py, notes.txt, ready","in_zone":true}');
INSERT INTO "entries" VALUES(26,'aefd2d2392d5c481',25,NULL,1.79871314193211102481e+09,'{"type":"reply","parts":[{"type":"tool_call","id":"3srrl7aqp","name":"update_plan","arguments":"{\"steps\":[{\"content\":\"Look around\",\"status\":\"in_progress\"}]}","wire_id":"call_5"}],"model":"work/scripted","id":"tkhsx2ihb"}');
INSERT INTO "entries" VALUES(27,'aefd2d2392d5c481',26,NULL,1.79871314193244981761e+09,'{"type":"plan","steps":[{"content":"Look around","status":"in_progress"}]}');
INSERT INTO "entries" VALUES(28,'aefd2d2392d5c481',27,NULL,1.79871314193278026586e+09,'{"type":"tool_result","id":"3srrl7aqp","text":"The plan is updated."}');
INSERT INTO "entries" VALUES(29,'aefd2d2392d5c481',28,NULL,1.79871314193605661389e+09,'{"type":"reply","parts":[{"type":"tool_call","id":"ml6h7c43m","name":"shell","arguments":"{\"command\":\"seq 1000 1300\"}","wire_id":"call_6"}],"model":"work/scripted","id":"dfjrxiopw"}');
INSERT INTO "entries" VALUES(30,'aefd2d2392d5c481',29,NULL,1.79871314195156264308e+09,'{"type":"tool_result","id":"ml6h7c43m","text":"1000\n1001\n1002\n1003\n1004\n1005\n1006\n1007\n1008\n1009\n1010\n1011\n1012\n1013\n1014\n1015\n1016\n1017\n1018\n1019\n1020\n1021\n1022\n1023\n1024\n1025\n1026\n1027\n1028\n1029\n1030\n1031\n1032\n1033\n1034\n1035\n1036\n1037\n1038\n1039\n1040\n1041\n1042\n1043\n1044\n1045\n1046\n1047\n1048\n1049\n1050\n1051\n1052\n1053\n1054\n1055\n1056\n1057\n1058\n1059\n1060\n1061\n1062\n1063\n1064\n1065\n1066\n1067\n1068\n1069\n1070\n1071\n1072\n1073\n1074\n1075\n1076\n1077\n1078\n1079\n1080\n1081\n1082\n1083\n1084\n1085\n1086\n1087\n1088\n1089\n\n[618 characters left out; recall \"#ml6h7c43m\" has them]\n3\n1214\n1215\n1216\n1217\n1218\n1219\n1220\n1221\n1222\n1223\n1224\n1225\n1226\n1227\n1228\n1229\n1230\n1231\n1232\n1233\n1234\n1235\n1236\n1237\n1238\n1239\n1240\n1241\n1242\n1243\n1244\n1245\n1246\n1247\n1248\n1249\n1250\n1251\n1252\n1253\n1254\n1255\n1256\n1257\n1258\n1259\n1260\n1261\n1262\n1263\n1264\n1265\n1266\n1267\n1268\n1269\n1270\n1271\n1272\n1273\n1274\n1275\n1276\n1277\n1278\n1279\n1280\n1281\n1282\n1283\n1284\n1285\n1286\n1287\n1288\n1289\n1290\n1291\n1292\n1293\n1294\n1295\n1296\n1297\n1298\n1299\n1300\n[Exit code 0]","full_text":"1000\n1001\n1002\n1003\n1004\n1005\n1006\n1007\n1008\n1009\n1010\n1011\n1012\n1013\n1014\n1015\n1016\n1017\n1018\n1019\n1020\n1021\n1022\n1023\n1024\n1025\n1026\n1027\n1028\n1029\n1030\n1031\n1032\n1033\n1034\n1035\n1036\n1037\n1038\n1039\n1040\n1041\n1042\n1043\n1044\n1045\n1046\n1047\n1048\n1049\n1050\n1051\n1052\n1053\n1054\n1055\n1056\n1057\n1058\n1059\n1060\n1061\n1062\n1063\n1064\n1065\n1066\n1067\n1068\n1069\n1070\n1071\n1072\n1073\n1074\n1075\n1076\n1077\n1078\n1079\n1080\n1081\n1082\n1083\n1084\n1085\n1086\n1087\n1088\n1089\n1090\n1091\n1092\n1093\n1094\n1095\n1096\n1097\n1098\n1099\n1100\n1101\n1102\n1103\n1104\n1105\n1106\n1107\n1108\n1109\n1110\n1111\n1112\n1113\n1114\n1115\n1116\n1117\n1118\n1119\n1120\n1121\n1122\n1123\n1124\n1125\n1126\n1127\n1128\n1129\n1130\n1131\n1132\n1133\n1134\n1135\n1136\n1137\n1138\n1139\n1140\n1141\n1142\n1143\n1144\n1145\n1146\n1147\n1148\n1149\n1150\n1151\n1152\n1153\n1154\n1155\n1156\n1157\n1158\n1159\n1160\n1161\n1162\n1163\n1164\n1165\n1166\n1167\n1168\n1169\n1170\n1171\n1172\n1173\n1174\n1175\n1176\n1177\n1178\n1179\n1180\n1181\n1182\n1183\n1184\n1185\n1186\n1187\n1188\n1189\n1190\n1191\n1192\n1193\n1194\n1195\n1196\n1197\n1198\n1199\n1200\n1201\n1202\n1203\n1204\n1205\n1206\n1207\n1208\n1209\n1210\n1211\n1212\n1213\n1214\n1215\n1216\n1217\n1218\n1219\n1220\n1221\n1222\n1223\n1224\n1225\n1226\n1227\n1228\n1229\n1230\n1231\n1232\n1233\n1234\n1235\n1236\n1237\n1238\n1239\n1240\n1241\n1242\n1243\n1244\n1245\n1246\n1247\n1248\n1249\n1250\n1251\n1252\n1253\n1254\n1255\n1256\n1257\n1258\n1259\n1260\n1261\n1262\n1263\n1264\n1265\n1266\n1267\n1268\n1269\n1270\n1271\n1272\n1273\n1274\n1275\n1276\n1277\n1278\n1279\n1280\n1281\n1282\n1283\n1284\n1285\n1286\n1287\n1288\n1289\n1290\n1291\n1292\n1293\n1294\n1295\n1296\n1297\n1298\n1299\n1300\n[Exit code 0]"}');
INSERT INTO "entries" VALUES(31,'aefd2d2392d5c481',30,NULL,1.79871314195519685745e+09,'{"type":"reply","parts":[{"type":"tool_call","id":"q3phr4xfe","name":"task","arguments":"{\"description\":\"Look\",\"prompt\":\"List the files.\"}","wire_id":"call_7"}],"model":"work/scripted","id":"tdozsaq6x"}');
INSERT INTO "entries" VALUES(32,'aefd2d2392d5c481',31,'arj5dpuy2',1.79871314195669460295e+09,'{"type":"delegation","call_id":"q3phr4xfe","definition":"general","description":"Look","prompt":"List the files."}');
INSERT INTO "entries" VALUES(33,'aefd2d2392d5c481',32,'arj5dpuy2',1.79871314195680332185e+09,'{"type":"user","parts":[{"type":"text","text":"List the files."}],"id":"tqp22nazb"}');
INSERT INTO "entries" VALUES(34,'aefd2d2392d5c481',33,'arj5dpuy2',1.79871314195716142658e+09,'{"type":"remark","message_id":"tqp22nazb","text":"Auto mode: edits and commands run unasked, with no sandbox.","topic":"mode"}');
INSERT INTO "entries" VALUES(35,'aefd2d2392d5c481',34,'arj5dpuy2',1.79871314195893430712e+09,'{"type":"remark","message_id":"","text":"Git: this is not a repository\nTop level: calc.py, notes.txt, ready","in_zone":true}');
INSERT INTO "entries" VALUES(36,'aefd2d2392d5c481',35,'arj5dpuy2',1.79871314196194338795e+09,'{"type":"reply","parts":[{"type":"tool_call","id":"vg5tknnis","name":"glob","arguments":"{\"pattern\":\"*.py\"}","wire_id":"call_8"}],"model":"work/scripted","id":"gg6dmpbuy"}');
INSERT INTO "entries" VALUES(37,'aefd2d2392d5c481',36,'arj5dpuy2',1.79871314196443462369e+09,'{"type":"tool_result","id":"vg5tknnis","text":"calc.py"}');
INSERT INTO "entries" VALUES(38,'aefd2d2392d5c481',37,'arj5dpuy2',1.79871314196743655204e+09,'{"type":"reply","parts":[{"type":"text","text":"There is calc.py."}],"model":"work/scripted","id":"s6n3mrz36"}');
INSERT INTO "entries" VALUES(39,'aefd2d2392d5c481',38,'arj5dpuy2',1.79871314196766495701e+09,'{"type":"delegation_end","stop_reason":"end_turn"}');
INSERT INTO "entries" VALUES(40,'aefd2d2392d5c481',31,NULL,1.79871314196796560289e+09,'{"type":"tool_result","id":"q3phr4xfe","text":"There is calc.py."}');
INSERT INTO "entries" VALUES(41,'aefd2d2392d5c481',40,NULL,1.79871314197114658354e+09,'{"type":"reply","parts":[{"type":"tool_call","id":"uzvoa5o75","name":"task","arguments":"{\"description\":\"Try\",\"prompt\":\"Try it.\",\"isolated\":true}","wire_id":"call_9"}],"model":"work/scripted","id":"etprbfszn"}');
INSERT INTO "entries" VALUES(42,'aefd2d2392d5c481',41,'a5l7mwhqr',1.79871314197158622743e+09,'{"type":"delegation","call_id":"uzvoa5o75","definition":"general","description":"Try","prompt":"Try it.","number":1,"is_isolated":true}');
INSERT INTO "entries" VALUES(43,'aefd2d2392d5c481',42,'a5l7mwhqr',1.79871314197170209881e+09,'{"type":"steering","message":{"type":"user","parts":[{"type":"text","text":"Try it."}],"id":"jeptszzli"}}');
INSERT INTO "entries" VALUES(44,'aefd2d2392d5c481',43,'a5l7mwhqr',1.79871314210178637506e+09,'{"type":"user","parts":[{"type":"text","text":"Try it."}],"id":"jeptszzli"}');
INSERT INTO "entries" VALUES(45,'aefd2d2392d5c481',44,'a5l7mwhqr',1.79871314210226488109e+09,'{"type":"remark","message_id":"jeptszzli","text":"Auto mode: edits and commands run unasked, with no sandbox.","topic":"mode"}');
INSERT INTO "entries" VALUES(46,'aefd2d2392d5c481',45,'a5l7mwhqr',1.79871314210473704333e+09,'{"type":"remark","message_id":"","text":"Git: this is not a repository\nTop level: calc.py, notes.txt, ready","in_zone":true}');
INSERT INTO "entries" VALUES(47,'aefd2d2392d5c481',46,'a5l7mwhqr',1.79871314210862779615e+09,'{"type":"reply","parts":[{"type":"text","text":"It needs no change."}],"model":"work/scripted","id":"oqu7kmjpn"}');
INSERT INTO "entries" VALUES(48,'aefd2d2392d5c481',47,'a5l7mwhqr',1.79871314232574915884e+09,'{"type":"delegation_end","stop_reason":"end_turn","report":{"state":"finished","notice":"Task 1 (Try) has finished. It changed no file. Without bubblewrap''s sandbox, the copy has a path of its own: editable installs and absolute paths still lead to the real files.","text":"Task 1 (Try) has finished.\n\nIt needs no change.\n\nIt changed no file. Without bubblewrap''s sandbox, the copy has a path of its own: editable installs and absolute paths still lead to the real files.","cost_usd":0.001808}}');
INSERT INTO "entries" VALUES(49,'aefd2d2392d5c481',41,NULL,1.79871314232697486878e+09,'{"type":"tool_result","id":"uzvoa5o75","text":"Task 1 has ended. Its report follows."}');
INSERT INTO "entries" VALUES(50,'aefd2d2392d5c481',49,NULL,1.79871314232756471631e+09,'{"type":"remark","message_id":"uzvoa5o75","text":"Task 1 (Try) has finished.\n\nIt needs no change.\n\nIt changed no file. Without bubblewrap''s sandbox, the copy has a path of its own: editable installs and absolute paths still lead to the real files.","report_of":"uzvoa5o75"}');
INSERT INTO "entries" VALUES(51,'aefd2d2392d5c481',50,NULL,1.7987131423326704502e+09,'{"type":"reply","parts":[{"type":"text","text":"I have looked."}],"model":"work/scripted","id":"ddvzeo7rf"}');
INSERT INTO "entries" VALUES(52,'aefd2d2392d5c481',51,NULL,1.79871314234755873672e+09,'{"type":"turn_end","turn_id":"5ttsof4yi","stop_reason":"end_turn"}');
INSERT INTO "entries" VALUES(53,'aefd2d2392d5c481',52,NULL,1.79871314236831212046e+09,'{"type":"user","parts":[{"type":"text","text":"And this one."},{"type":"image","media_type":"image/gif","data":"R0lGODlhAQABAAAAACwAAAAAAQABAAACAkQBADs="}],"id":"uzmxqg55k"}');
INSERT INTO "entries" VALUES(54,'aefd2d2392d5c481',53,NULL,1.7987131423930442333e+09,'{"type":"image_removal","message_ids":["5ttsof4yi"]}');
INSERT INTO "entries" VALUES(55,'aefd2d2392d5c481',54,NULL,1.79871314239860129353e+09,'{"type":"reply","parts":[{"type":"text","text":"Done."}],"model":"work/scripted","id":"nkkqxyqkp"}');
INSERT INTO "entries" VALUES(56,'aefd2d2392d5c481',55,NULL,1.79871314241842961308e+09,'{"type":"turn_end","turn_id":"uzmxqg55k","stop_reason":"end_turn"}');
INSERT INTO "entries" VALUES(57,'aefd2d2392d5c481',56,NULL,1.7987131424386980533e+09,'{"type":"user","parts":[{"type":"text","text":"Something refused."}],"id":"l5f2jvc75"}');
INSERT INTO "entries" VALUES(58,'aefd2d2392d5c481',57,NULL,1.79871314244311833376e+09,'{"type":"reply","parts":[{"type":"text","text":"No."}],"model":"work/scripted","id":"4eqdod2co"}');
INSERT INTO "entries" VALUES(59,'aefd2d2392d5c481',58,NULL,1.79871314244336748125e+09,'{"type":"retraction","message_id":"l5f2jvc75"}');
INSERT INTO "entries" VALUES(60,'aefd2d2392d5c481',59,NULL,1.79871314245904374124e+09,'{"type":"turn_end","turn_id":"l5f2jvc75","stop_reason":"refusal","message":"The model refused to answer. That prompt has left the model''s context."}');
INSERT INTO "entries" VALUES(61,'aefd2d2392d5c481',60,NULL,1.79871314247337913509e+09,'{"type":"user","parts":[{"type":"text","text":"Count."}],"id":"xitywxejl"}');
INSERT INTO "entries" VALUES(62,'aefd2d2392d5c481',61,NULL,1.79871314249197697637e+09,'{"type":"steering","message":{"type":"user","parts":[{"type":"text","text":"And go on."}],"id":"mdnplj4w4"}}');
INSERT INTO "entries" VALUES(63,'aefd2d2392d5c481',62,NULL,1.79871314250233721738e+09,'{"type":"reply","parts":[{"type":"text","text":"One."}],"model":"work/scripted","id":"utf5wvrsy"}');
INSERT INTO "entries" VALUES(64,'aefd2d2392d5c481',63,NULL,1.79871314250260567668e+09,'{"type":"turn_end","turn_id":"xitywxejl","stop_reason":"end_turn"}');
INSERT INTO "entries" VALUES(65,'aefd2d2392d5c481',64,NULL,1.79871314250273275372e+09,'{"type":"user","parts":[{"type":"text","text":"And go on."}],"id":"mdnplj4w4"}');
INSERT INTO "entries" VALUES(66,'aefd2d2392d5c481',65,NULL,1.79871314250884675985e+09,'{"type":"reply","parts":[{"type":"text","text":"Two."}],"model":"work/scripted","id":"fz6pvmxok"}');
INSERT INTO "entries" VALUES(67,'aefd2d2392d5c481',66,NULL,1.79871314252494311335e+09,'{"type":"turn_end","turn_id":"mdnplj4w4","stop_reason":"end_turn"}');
INSERT INTO "entries" VALUES(68,'aefd2d2392d5c481',67,NULL,1.7987131426696197987e+09,'{"type":"compaction","id":"p224t7ckc","method":"summary","kept":["fz6pvmxok"],"quoted":["5ttsof4yi","uzmxqg55k","xitywxejl","mdnplj4w4"],"clips":{},"summary":"A summary.","covers":["5ttsof4yi","mdnplj4w4"],"model":"work/small","tokens_before":2922,"tokens_after":2824}');
INSERT INTO "entries" VALUES(69,'aefd2d2392d5c481',68,NULL,1.79871314267176985735e+09,'{"type":"choice","mode":"plan"}');
INSERT INTO "entries" VALUES(70,'aefd2d2392d5c481',69,NULL,1.798713142680210352e+09,'{"type":"user","parts":[{"type":"text","text":"After the summary."}],"id":"t7asldcwu"}');
INSERT INTO "entries" VALUES(71,'aefd2d2392d5c481',70,NULL,1.79871314268122363087e+09,'{"type":"remark","message_id":"t7asldcwu","text":"Plan mode: you may read and search, but change nothing. When you know how to do the task, call submit_plan.","topic":"mode"}');
INSERT INTO "entries" VALUES(72,'aefd2d2392d5c481',71,NULL,1.79871314268302798268e+09,'{"type":"remark","message_id":"","text":"Git: this is not a repository\nTop level: calc.py, notes.txt, ready","in_zone":true}');
INSERT INTO "entries" VALUES(73,'aefd2d2392d5c481',72,NULL,1.79871314268662166593e+09,'{"type":"reply","parts":[{"type":"text","text":"Done."}],"model":"work/scripted","id":"jniuvaggj"}');
INSERT INTO "entries" VALUES(74,'aefd2d2392d5c481',73,NULL,1.79871314269310808185e+09,'{"type":"turn_end","turn_id":"t7asldcwu","stop_reason":"end_turn"}');
INSERT INTO "entries" VALUES(75,'31ee437c96913e11',NULL,NULL,1.79871314269614911074e+09,'{"type":"choice","mode":"edit"}');
INSERT INTO "entries" VALUES(76,'31ee437c96913e11',75,NULL,1.79871314271242237095e+09,'{"type":"user","parts":[{"type":"text","text":"From now on, answer in German."},{"type":"note","text":"Edit the attached part of the file in place, and change only what that needs."}],"id":"lut5c4cuo"}');
INSERT INTO "entries" VALUES(77,'31ee437c96913e11',76,NULL,1.79871314271540641786e+09,'{"type":"remark","message_id":"","text":"Git: this is not a repository\nTop level: calc.py, notes.txt, ready","in_zone":true}');
INSERT INTO "entries" VALUES(78,'31ee437c96913e11',77,NULL,1.79871314271883678435e+09,'{"type":"reply","parts":[{"type":"text","text":"Done."}],"model":"work/scripted","id":"vcrj2nqgl"}');
INSERT INTO "entries" VALUES(79,'31ee437c96913e11',78,NULL,1.79871314272527575489e+09,'{"type":"turn_end","turn_id":"lut5c4cuo","stop_reason":"end_turn"}');
INSERT INTO "entries" VALUES(80,'31ee437c96913e11',79,NULL,1.79871314282796525957e+09,'{"type":"user","parts":[{"type":"text","text":"Wait."}],"id":"t4xjmruca"}');
INSERT INTO "entries" VALUES(81,'31ee437c96913e11',80,NULL,1.7987131428318474292e+09,'{"type":"reply","parts":[{"type":"tool_call","id":"dplv63rcg","name":"shell","arguments":"{\"command\":\"nohup sleep 60\"}","wire_id":"call_10"}],"model":"work/scripted","id":"gxphbdn77"}');
INSERT INTO "entries" VALUES(82,'31ee437c96913e11',81,NULL,1.79871314283950519555e+09,'{"type":"unstarted","call_ids":["dplv63rcg"]}');
INSERT INTO "entries" VALUES(83,'31ee437c96913e11',82,NULL,1.79871314284172987936e+09,'{"type":"unstarted","call_ids":[]}');
CREATE TABLE inline_sessions (
            session_id TEXT PRIMARY KEY REFERENCES sessions ON DELETE CASCADE
        );
INSERT INTO "inline_sessions" VALUES('31ee437c96913e11');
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
INSERT INTO "ledger" VALUES(1,1.79871314169863748548e+09,'cb30ea5c8df4ff69','ch7lpjaiu',NULL,'work/scripted','main',2132,34,0,0,0.0022);
INSERT INTO "ledger" VALUES(2,1.79871314170526671412e+09,'cb30ea5c8df4ff69','ch7lpjaiu',NULL,'work/scripted','main',2202,36,0,0,0.002274);
INSERT INTO "ledger" VALUES(3,1.79871314172519421582e+09,'cb30ea5c8df4ff69','ch7lpjaiu',NULL,'work/scripted','main',2271,33,0,0,0.002337);
INSERT INTO "ledger" VALUES(4,1.79871314173369288439e+09,'cb30ea5c8df4ff69','ch7lpjaiu',NULL,'work/scripted','main',2337,27,0,0,0.002391);
INSERT INTO "ledger" VALUES(5,1.79871314182283377645e+09,'cb30ea5c8df4ff69','ch7lpjaiu',NULL,'work/scripted','main',2393,32,0,0,0.002457);
INSERT INTO "ledger" VALUES(6,1.79871314182973265644e+09,'cb30ea5c8df4ff69','ch7lpjaiu',NULL,'work/scripted','main',2456,6,0,0,0.002468);
INSERT INTO "ledger" VALUES(7,1.79871314193183565142e+09,'aefd2d2392d5c481','5ttsof4yi',NULL,'work/scripted','main',2249,38,0,0,0.002325);
INSERT INTO "ledger" VALUES(8,1.79871314193583607676e+09,'aefd2d2392d5c481','5ttsof4yi',NULL,'work/scripted','main',2319,27,0,0,0.002373);
INSERT INTO "ledger" VALUES(9,1.79871314195496368403e+09,'aefd2d2392d5c481','5ttsof4yi',NULL,'work/scripted','main',2656,33,0,0,0.002722);
INSERT INTO "ledger" VALUES(10,1.79871314196175241476e+09,'aefd2d2392d5c481','5ttsof4yi','arj5dpuy2','work/scripted','subagent',1748,25,0,0,0.001798);
INSERT INTO "ledger" VALUES(11,1.79871314196730542177e+09,'aefd2d2392d5c481','5ttsof4yi','arj5dpuy2','work/scripted','subagent',1800,8,0,0,0.001816);
INSERT INTO "ledger" VALUES(12,1798713141.97089,'aefd2d2392d5c481','5ttsof4yi',NULL,'work/scripted','main',2720,35,0,0,0.00279);
INSERT INTO "ledger" VALUES(13,1.79871314210846161845e+09,'aefd2d2392d5c481','5ttsof4yi','a5l7mwhqr','work/scripted','subagent',1792,8,0,0,0.001808);
INSERT INTO "ledger" VALUES(14,1.798713142332506895e+09,'aefd2d2392d5c481','5ttsof4yi',NULL,'work/scripted','main',2846,7,0,0,0.00286);
INSERT INTO "ledger" VALUES(15,1.79871314239841914171e+09,'aefd2d2392d5c481','uzmxqg55k',NULL,'work/scripted','main',2880,5,0,0,0.00289);
INSERT INTO "ledger" VALUES(16,1.79871314244294214245e+09,'aefd2d2392d5c481','l5f2jvc75',NULL,'work/scripted','main',2901,12,0,0,0.002925);
INSERT INTO "ledger" VALUES(17,1.79871314250214958188e+09,'aefd2d2392d5c481','xitywxejl',NULL,'work/scripted','main',2898,44,0,0,0.002986);
INSERT INTO "ledger" VALUES(18,1.79871314250870537759e+09,'aefd2d2392d5c481','mdnplj4w4',NULL,'work/scripted','main',2917,4,0,0,0.002925);
INSERT INTO "ledger" VALUES(19,1.79871314266932249073e+09,'aefd2d2392d5c481','ox6it5lv5',NULL,'work/small','compaction',634,6,0,0,NULL);
INSERT INTO "ledger" VALUES(20,1.79871314268646478656e+09,'aefd2d2392d5c481','t7asldcwu',NULL,'work/scripted','main',2366,5,0,0,0.002376);
INSERT INTO "ledger" VALUES(21,1.79871314271864771844e+09,'31ee437c96913e11','lut5c4cuo',NULL,'work/scripted','main',2195,5,0,0,0.002205);
INSERT INTO "ledger" VALUES(22,1.79871314283141398426e+09,'31ee437c96913e11','t4xjmruca',NULL,'work/scripted','main',2213,28,0,0,0.002269);
CREATE TABLE memories (
            id INTEGER PRIMARY KEY AUTOINCREMENT,
            project TEXT,
            text TEXT NOT NULL,
            updated_at REAL NOT NULL
        );
INSERT INTO "memories" VALUES(1,NULL,'Call me Sam.',1.79871314190150475504e+09);
INSERT INTO "memories" VALUES(2,'@PROJECT@','Use tabs here.',1.79871314190517067911e+09);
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
INSERT INTO "sessions" VALUES('cb30ea5c8df4ff69','@PROJECT@','Fix add().',1.79871314162963271137e+09,1.79871314183095073698e+09);
INSERT INTO "sessions" VALUES('aefd2d2392d5c481','@PROJECT@','Look around.',1.79871314190847659108e+09,1.798713142680210352e+09);
INSERT INTO "sessions" VALUES('31ee437c96913e11','@PROJECT@','From now on, answer in German.',1.79871314269545078275e+09,1.79871314282796525957e+09);
CREATE INDEX sessions_by_time ON sessions (updated_at, id);
CREATE INDEX entries_by_session ON entries (session_id, id);
CREATE INDEX ledger_by_session ON ledger (session_id, turn_id);
DELETE FROM "sqlite_sequence";
INSERT INTO "sqlite_sequence" VALUES('memories',2);
INSERT INTO "sqlite_sequence" VALUES('directives',1);
COMMIT;
PRAGMA user_version = 3;
