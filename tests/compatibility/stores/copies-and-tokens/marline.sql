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
INSERT INTO "directives" VALUES(1,'b31d9c87353583df','@PROJECT@','work/scripted','From now on, answer in German.',1.79871304690579676623e+09,0);
CREATE TABLE entries (
            id INTEGER PRIMARY KEY,
            session_id TEXT NOT NULL REFERENCES sessions ON DELETE CASCADE,
            parent INTEGER,
            agent TEXT,
            created_at REAL NOT NULL,
            body TEXT NOT NULL
        );
INSERT INTO "entries" VALUES(1,'8520a55e32a430d2',NULL,NULL,1.79871304464297628402e+09,'{"type":"user","parts":[{"type":"text","text":"Fix add()."}],"id":"snpqu66jj"}');
INSERT INTO "entries" VALUES(2,'8520a55e32a430d2',1,NULL,1.79871304464553475382e+09,'{"type":"remark","message_id":"","text":"Git: this is not a repository\nTop level: calc.py","in_zone":true}');
INSERT INTO "entries" VALUES(3,'8520a55e32a430d2',2,NULL,1.79871304466109538074e+09,'{"type":"reply","parts":[{"type":"reasoning","text":"The sign.","signature":{"chat":{"field":"reasoning_content","details":[]}}},{"type":"tool_call","id":"p7mfquuiy","name":"read_file","arguments":"{\"path\":\"calc.py\"}","wire_id":"call_0"}],"model":"work/scripted","id":"i3tlbhari"}');
INSERT INTO "entries" VALUES(4,'8520a55e32a430d2',3,NULL,1.79871304466295933721e+09,'{"type":"tool_result","id":"p7mfquuiy","text":"1\tdef add(a, b):\n2\t    return a - b"}');
INSERT INTO "entries" VALUES(5,'8520a55e32a430d2',4,NULL,1.79871304466892313958e+09,'{"type":"reply","parts":[{"type":"tool_call","id":"hwcunbwhp","name":"edit_file","arguments":"{\"path\":\"calc.py\",\"old_text\":\"a - b\",\"new_text\":\"a + b\"}","wire_id":"call_1"}],"model":"work/scripted","id":"76hppgeln"}');
INSERT INTO "entries" VALUES(6,'8520a55e32a430d2',5,NULL,1.79871304470038890837e+09,'{"type":"tool_result","id":"hwcunbwhp","text":"Edited calc.py at line 2.","changes":[{"operation":"edit","path":"@PROJECT@/calc.py","old_text":"def add(a, b):\n    return a - b\n","new_text":"def add(a, b):\n    return a + b\n"}]}');
INSERT INTO "entries" VALUES(7,'8520a55e32a430d2',6,NULL,1.79871304470450377459e+09,'{"type":"reply","parts":[{"type":"tool_call","id":"v2yf6hgxm","name":"write_file","arguments":"{\"path\":\"notes.txt\",\"content\":\"Fixed.\\n\"}","wire_id":"call_2"}],"model":"work/scripted","id":"2ndzulamo"}');
INSERT INTO "entries" VALUES(8,'8520a55e32a430d2',7,NULL,1.79871304470922160154e+09,'{"type":"tool_result","id":"v2yf6hgxm","text":"Created notes.txt (1 lines).","changes":[{"operation":"create","path":"@PROJECT@/notes.txt","old_text":null,"new_text":"Fixed.\n"}]}');
INSERT INTO "entries" VALUES(9,'8520a55e32a430d2',8,NULL,1.79871304471700763699e+09,'{"type":"reply","parts":[{"type":"tool_call","id":"bxwpc5hjt","name":"shell","arguments":"{\"command\":\"touch built\"}","wire_id":"call_3"}],"model":"work/scripted","id":"bjs2wmvss"}');
INSERT INTO "entries" VALUES(10,'8520a55e32a430d2',9,NULL,1.79871304487252449983e+09,'{"type":"tool_result","id":"bxwpc5hjt","text":"[Exit code 0]"}');
INSERT INTO "entries" VALUES(11,'8520a55e32a430d2',10,NULL,1.79871304487976574901e+09,'{"type":"reply","parts":[{"type":"tool_call","id":"vgpdblio6","name":"move_file","arguments":"{\"source\":\"built\",\"destination\":\"ready\"}","wire_id":"call_4"}],"model":"work/scripted","id":"52zg3zo3p"}');
INSERT INTO "entries" VALUES(12,'8520a55e32a430d2',11,NULL,1.79871304488361072543e+09,'{"type":"tool_result","id":"vgpdblio6","text":"Moved built to ready."}');
INSERT INTO "entries" VALUES(13,'8520a55e32a430d2',12,NULL,1.79871304488708853722e+09,'{"type":"reply","parts":[{"type":"text","text":"It adds now."}],"model":"work/scripted","id":"hckf72olx"}');
INSERT INTO "entries" VALUES(14,'8520a55e32a430d2',13,NULL,1.79871304488818264011e+09,'{"type":"user","parts":[{"type":"note","text":"Files were changed, so marline now runs the project''s check."}],"id":"dxp4m2p72"}');
INSERT INTO "entries" VALUES(15,'8520a55e32a430d2',14,NULL,1.79871304488832712176e+09,'{"type":"reply","parts":[{"type":"tool_call","id":"gwd7uf6d6","name":"shell","arguments":"{\"command\":\"true\"}"}],"model":"marline","id":"gfdyjj44y"}');
INSERT INTO "entries" VALUES(16,'8520a55e32a430d2',15,NULL,1.79871304490893650055e+09,'{"type":"tool_result","id":"gwd7uf6d6","text":"[Exit code 0]"}');
INSERT INTO "entries" VALUES(17,'8520a55e32a430d2',16,NULL,1.79871304490917229652e+09,'{"type":"reply","parts":[{"type":"text","text":"The check `true` passed."}],"model":"marline","id":"qtbczcy3k"}');
INSERT INTO "entries" VALUES(18,'8520a55e32a430d2',17,NULL,1.79871304492520713803e+09,'{"type":"turn_end","turn_id":"snpqu66jj","stop_reason":"end_turn","message":"The check `true` passed.","check":"passed"}');
INSERT INTO "entries" VALUES(19,'8520a55e32a430d2',18,NULL,1.79871304494982647888e+09,'{"type":"rewind","id":"snpqu66jj#0","prompt_id":"snpqu66jj","files":true,"conversation":true}');
INSERT INTO "entries" VALUES(20,'8520a55e32a430d2',19,NULL,1.79871304497690439228e+09,'{"type":"redo","rewind_id":"snpqu66jj#0"}');
INSERT INTO "entries" VALUES(21,'610d82e595ebf423',NULL,NULL,1.79871304504097247124e+09,'{"type":"choice","mode":"auto"}');
INSERT INTO "entries" VALUES(22,'610d82e595ebf423',21,NULL,1798713045.04176,'{"type":"choice","model":"work/scripted"}');
INSERT INTO "entries" VALUES(23,'610d82e595ebf423',22,NULL,1.79871304505725860588e+09,'{"type":"user","parts":[{"type":"text","text":"Look around."},{"type":"image","media_type":"image/gif","data":"R0lGODlhAQABAAAAACwAAAAAAQABAAACAkQBADs="},{"type":"resource","uri":"untitled:todo","name":"untitled:todo","text":"The ferry leaves at six."}],"id":"42xnuogdc"}');
INSERT INTO "entries" VALUES(24,'610d82e595ebf423',23,NULL,1.79871304505844974521e+09,'{"type":"remark","message_id":"42xnuogdc","text":"Auto mode: edits and commands run unasked, with no sandbox.","topic":"mode"}');
INSERT INTO "entries" VALUES(25,'610d82e595ebf423',24,NULL,1.79871304506130218507e+09,'{"type":"remark","message_id":"","text":"Git: this is not a repository\nTop level: calc.py, notes.txt, ready","in_zone":true}');
INSERT INTO "entries" VALUES(26,'610d82e595ebf423',25,NULL,1.79871304506526398653e+09,'{"type":"reply","parts":[{"type":"tool_call","id":"mnj56lpm2","name":"update_plan","arguments":"{\"steps\":[{\"content\":\"Look around\",\"status\":\"in_progress\"}]}","wire_id":"call_5"}],"model":"work/scripted","id":"kmvzt2xnm"}');
INSERT INTO "entries" VALUES(27,'610d82e595ebf423',26,NULL,1.7987130450666816235e+09,'{"type":"plan","steps":[{"content":"Look around","status":"in_progress"}]}');
INSERT INTO "entries" VALUES(28,'610d82e595ebf423',27,NULL,1.79871304506711316112e+09,'{"type":"tool_result","id":"mnj56lpm2","text":"The plan is updated."}');
INSERT INTO "entries" VALUES(29,'610d82e595ebf423',28,NULL,1.79871304507435059551e+09,'{"type":"reply","parts":[{"type":"tool_call","id":"beezgcyh3","name":"shell","arguments":"{\"command\":\"seq 1000 1300\"}","wire_id":"call_6"}],"model":"work/scripted","id":"7lzy23jr7"}');
INSERT INTO "entries" VALUES(30,'610d82e595ebf423',29,NULL,1.79871304509208965304e+09,'{"type":"tool_result","id":"beezgcyh3","text":"1000\n1001\n1002\n1003\n1004\n1005\n1006\n1007\n1008\n1009\n1010\n1011\n1012\n1013\n1014\n1015\n1016\n1017\n1018\n1019\n1020\n1021\n1022\n1023\n1024\n1025\n1026\n1027\n1028\n1029\n1030\n1031\n1032\n1033\n1034\n1035\n1036\n1037\n1038\n1039\n1040\n1041\n1042\n1043\n1044\n1045\n1046\n1047\n1048\n1049\n1050\n1051\n1052\n1053\n1054\n1055\n1056\n1057\n1058\n1059\n1060\n1061\n1062\n1063\n1064\n1065\n1066\n1067\n1068\n1069\n1070\n1071\n1072\n1073\n1074\n1075\n1076\n1077\n1078\n1079\n1080\n1081\n1082\n1083\n1084\n1085\n1086\n1087\n1088\n1089\n\n[618 characters left out; recall \"#beezgcyh3\" has them]\n3\n1214\n1215\n1216\n1217\n1218\n1219\n1220\n1221\n1222\n1223\n1224\n1225\n1226\n1227\n1228\n1229\n1230\n1231\n1232\n1233\n1234\n1235\n1236\n1237\n1238\n1239\n1240\n1241\n1242\n1243\n1244\n1245\n1246\n1247\n1248\n1249\n1250\n1251\n1252\n1253\n1254\n1255\n1256\n1257\n1258\n1259\n1260\n1261\n1262\n1263\n1264\n1265\n1266\n1267\n1268\n1269\n1270\n1271\n1272\n1273\n1274\n1275\n1276\n1277\n1278\n1279\n1280\n1281\n1282\n1283\n1284\n1285\n1286\n1287\n1288\n1289\n1290\n1291\n1292\n1293\n1294\n1295\n1296\n1297\n1298\n1299\n1300\n[Exit code 0]","full_text":"1000\n1001\n1002\n1003\n1004\n1005\n1006\n1007\n1008\n1009\n1010\n1011\n1012\n1013\n1014\n1015\n1016\n1017\n1018\n1019\n1020\n1021\n1022\n1023\n1024\n1025\n1026\n1027\n1028\n1029\n1030\n1031\n1032\n1033\n1034\n1035\n1036\n1037\n1038\n1039\n1040\n1041\n1042\n1043\n1044\n1045\n1046\n1047\n1048\n1049\n1050\n1051\n1052\n1053\n1054\n1055\n1056\n1057\n1058\n1059\n1060\n1061\n1062\n1063\n1064\n1065\n1066\n1067\n1068\n1069\n1070\n1071\n1072\n1073\n1074\n1075\n1076\n1077\n1078\n1079\n1080\n1081\n1082\n1083\n1084\n1085\n1086\n1087\n1088\n1089\n1090\n1091\n1092\n1093\n1094\n1095\n1096\n1097\n1098\n1099\n1100\n1101\n1102\n1103\n1104\n1105\n1106\n1107\n1108\n1109\n1110\n1111\n1112\n1113\n1114\n1115\n1116\n1117\n1118\n1119\n1120\n1121\n1122\n1123\n1124\n1125\n1126\n1127\n1128\n1129\n1130\n1131\n1132\n1133\n1134\n1135\n1136\n1137\n1138\n1139\n1140\n1141\n1142\n1143\n1144\n1145\n1146\n1147\n1148\n1149\n1150\n1151\n1152\n1153\n1154\n1155\n1156\n1157\n1158\n1159\n1160\n1161\n1162\n1163\n1164\n1165\n1166\n1167\n1168\n1169\n1170\n1171\n1172\n1173\n1174\n1175\n1176\n1177\n1178\n1179\n1180\n1181\n1182\n1183\n1184\n1185\n1186\n1187\n1188\n1189\n1190\n1191\n1192\n1193\n1194\n1195\n1196\n1197\n1198\n1199\n1200\n1201\n1202\n1203\n1204\n1205\n1206\n1207\n1208\n1209\n1210\n1211\n1212\n1213\n1214\n1215\n1216\n1217\n1218\n1219\n1220\n1221\n1222\n1223\n1224\n1225\n1226\n1227\n1228\n1229\n1230\n1231\n1232\n1233\n1234\n1235\n1236\n1237\n1238\n1239\n1240\n1241\n1242\n1243\n1244\n1245\n1246\n1247\n1248\n1249\n1250\n1251\n1252\n1253\n1254\n1255\n1256\n1257\n1258\n1259\n1260\n1261\n1262\n1263\n1264\n1265\n1266\n1267\n1268\n1269\n1270\n1271\n1272\n1273\n1274\n1275\n1276\n1277\n1278\n1279\n1280\n1281\n1282\n1283\n1284\n1285\n1286\n1287\n1288\n1289\n1290\n1291\n1292\n1293\n1294\n1295\n1296\n1297\n1298\n1299\n1300\n[Exit code 0]"}');
INSERT INTO "entries" VALUES(31,'610d82e595ebf423',30,NULL,1.79871304509567451479e+09,'{"type":"reply","parts":[{"type":"tool_call","id":"iutpwko2p","name":"task","arguments":"{\"description\":\"Look\",\"prompt\":\"List the files.\"}","wire_id":"call_7"}],"model":"work/scripted","id":"tups7tliq"}');
INSERT INTO "entries" VALUES(32,'610d82e595ebf423',31,'qh6difjhk',1.79871304509728431706e+09,'{"type":"delegation","call_id":"iutpwko2p","definition":"general","description":"Look","prompt":"List the files."}');
INSERT INTO "entries" VALUES(33,'610d82e595ebf423',32,'qh6difjhk',1.79871304509741234776e+09,'{"type":"user","parts":[{"type":"text","text":"List the files."}],"id":"zjrha3eyl"}');
INSERT INTO "entries" VALUES(34,'610d82e595ebf423',33,'qh6difjhk',1.79871304509778022766e+09,'{"type":"remark","message_id":"zjrha3eyl","text":"Auto mode: edits and commands run unasked, with no sandbox.","topic":"mode"}');
INSERT INTO "entries" VALUES(35,'610d82e595ebf423',34,'qh6difjhk',1.79871304509968876839e+09,'{"type":"remark","message_id":"","text":"Git: this is not a repository\nTop level: calc.py, notes.txt, ready","in_zone":true}');
INSERT INTO "entries" VALUES(36,'610d82e595ebf423',35,'qh6difjhk',1.79871304510321021082e+09,'{"type":"reply","parts":[{"type":"tool_call","id":"7dkh5zfyz","name":"glob","arguments":"{\"pattern\":\"*.py\"}","wire_id":"call_8"}],"model":"work/scripted","id":"gqi3cfa4d"}');
INSERT INTO "entries" VALUES(37,'610d82e595ebf423',36,'qh6difjhk',1.79871304510569572448e+09,'{"type":"tool_result","id":"7dkh5zfyz","text":"calc.py"}');
INSERT INTO "entries" VALUES(38,'610d82e595ebf423',37,'qh6difjhk',1.79871304510866427423e+09,'{"type":"reply","parts":[{"type":"text","text":"There is calc.py."}],"model":"work/scripted","id":"qwp7ze4sd"}');
INSERT INTO "entries" VALUES(39,'610d82e595ebf423',38,'qh6difjhk',1.79871304510890340803e+09,'{"type":"delegation_end","stop_reason":"end_turn"}');
INSERT INTO "entries" VALUES(40,'610d82e595ebf423',31,NULL,1.79871304510922288893e+09,'{"type":"tool_result","id":"iutpwko2p","text":"There is calc.py."}');
INSERT INTO "entries" VALUES(41,'610d82e595ebf423',40,NULL,1.79871304511241698271e+09,'{"type":"reply","parts":[{"type":"tool_call","id":"szzji2x25","name":"task","arguments":"{\"description\":\"Try\",\"prompt\":\"Try it.\",\"isolated\":true}","wire_id":"call_9"}],"model":"work/scripted","id":"qq6ccckhu"}');
INSERT INTO "entries" VALUES(42,'610d82e595ebf423',41,'pnoibbqoy',1.79871304511288285254e+09,'{"type":"delegation","call_id":"szzji2x25","definition":"general","description":"Try","prompt":"Try it.","number":1,"is_isolated":true}');
INSERT INTO "entries" VALUES(43,'610d82e595ebf423',42,'pnoibbqoy',1.7987130451129949093e+09,'{"type":"steering","message":{"type":"user","parts":[{"type":"text","text":"Try it."}],"id":"f3e36zhzd"}}');
INSERT INTO "entries" VALUES(44,'610d82e595ebf423',43,'pnoibbqoy',1.79871304523975419995e+09,'{"type":"user","parts":[{"type":"text","text":"Try it."}],"id":"f3e36zhzd"}');
INSERT INTO "entries" VALUES(45,'610d82e595ebf423',44,'pnoibbqoy',1.7987130452402477264e+09,'{"type":"remark","message_id":"f3e36zhzd","text":"Auto mode: edits and commands run unasked, with no sandbox.","topic":"mode"}');
INSERT INTO "entries" VALUES(46,'610d82e595ebf423',45,'pnoibbqoy',1.79871304524295353884e+09,'{"type":"remark","message_id":"","text":"Git: this is not a repository\nTop level: calc.py, notes.txt, ready","in_zone":true}');
INSERT INTO "entries" VALUES(47,'610d82e595ebf423',46,'pnoibbqoy',1.79871304524690032002e+09,'{"type":"reply","parts":[{"type":"text","text":"It needs no change."}],"model":"work/scripted","id":"lvk5tuv3o"}');
INSERT INTO "entries" VALUES(48,'610d82e595ebf423',47,'pnoibbqoy',1.79871304569024920462e+09,'{"type":"delegation_end","stop_reason":"end_turn","report":{"state":"finished","notice":"Task 1 (Try) has finished. It changed no file. Without bubblewrap''s sandbox, the copy has a path of its own: editable installs and absolute paths still lead to the real files.","text":"Task 1 (Try) has finished.\n\nIt needs no change.\n\nIt changed no file. Without bubblewrap''s sandbox, the copy has a path of its own: editable installs and absolute paths still lead to the real files.","cost_usd":0.00179}}');
INSERT INTO "entries" VALUES(49,'610d82e595ebf423',41,NULL,1.79871304569566512103e+09,'{"type":"tool_result","id":"szzji2x25","text":"Task 1 has ended. Its report follows."}');
INSERT INTO "entries" VALUES(50,'610d82e595ebf423',49,NULL,1.79871304569622588159e+09,'{"type":"remark","message_id":"szzji2x25","text":"Task 1 (Try) has finished.\n\nIt needs no change.\n\nIt changed no file. Without bubblewrap''s sandbox, the copy has a path of its own: editable installs and absolute paths still lead to the real files.","report_of":"szzji2x25"}');
INSERT INTO "entries" VALUES(51,'610d82e595ebf423',50,NULL,1.79871304571316099167e+09,'{"type":"reply","parts":[{"type":"text","text":"I have looked."}],"model":"work/scripted","id":"gusnlerth"}');
INSERT INTO "entries" VALUES(52,'610d82e595ebf423',51,NULL,1.79871304574685931211e+09,'{"type":"turn_end","turn_id":"42xnuogdc","stop_reason":"end_turn"}');
INSERT INTO "entries" VALUES(53,'610d82e595ebf423',52,NULL,1.79871304577859592432e+09,'{"type":"user","parts":[{"type":"text","text":"And this one."},{"type":"image","media_type":"image/gif","data":"R0lGODlhAQABAAAAACwAAAAAAQABAAACAkQBADs="}],"id":"gvof5hsil"}');
INSERT INTO "entries" VALUES(54,'610d82e595ebf423',53,NULL,1.79871304582054066661e+09,'{"type":"image_removal","message_ids":["42xnuogdc"]}');
INSERT INTO "entries" VALUES(55,'610d82e595ebf423',54,NULL,1.79871304583051252364e+09,'{"type":"reply","parts":[{"type":"text","text":"Done."}],"model":"work/scripted","id":"7moixelqw"}');
INSERT INTO "entries" VALUES(56,'610d82e595ebf423',55,NULL,1798713045.85488,'{"type":"turn_end","turn_id":"gvof5hsil","stop_reason":"end_turn"}');
INSERT INTO "entries" VALUES(57,'610d82e595ebf423',56,NULL,1.79871304588418054579e+09,'{"type":"user","parts":[{"type":"text","text":"Something refused."}],"id":"mzpoc23xo"}');
INSERT INTO "entries" VALUES(58,'610d82e595ebf423',57,NULL,1.79871304589869165425e+09,'{"type":"reply","parts":[{"type":"text","text":"No."}],"model":"work/scripted","id":"jlz6xlzag"}');
INSERT INTO "entries" VALUES(59,'610d82e595ebf423',58,NULL,1.79871304589915204045e+09,'{"type":"retraction","message_id":"mzpoc23xo"}');
INSERT INTO "entries" VALUES(60,'610d82e595ebf423',59,NULL,1.79871304592784118656e+09,'{"type":"turn_end","turn_id":"mzpoc23xo","stop_reason":"refusal","message":"The model refused to answer. That prompt has left the model''s context."}');
INSERT INTO "entries" VALUES(61,'610d82e595ebf423',60,NULL,1.79871304596363401412e+09,'{"type":"user","parts":[{"type":"text","text":"Count."}],"id":"spywqco6j"}');
INSERT INTO "entries" VALUES(62,'610d82e595ebf423',61,NULL,1.79871304600285816192e+09,'{"type":"steering","message":{"type":"user","parts":[{"type":"text","text":"And go on."}],"id":"lbwfzcpw6"}}');
INSERT INTO "entries" VALUES(63,'610d82e595ebf423',62,NULL,1.79871304601755094528e+09,'{"type":"reply","parts":[{"type":"text","text":"One."}],"model":"work/scripted","id":"lugwt2drb"}');
INSERT INTO "entries" VALUES(64,'610d82e595ebf423',63,NULL,1.79871304601786398888e+09,'{"type":"turn_end","turn_id":"spywqco6j","stop_reason":"end_turn"}');
INSERT INTO "entries" VALUES(65,'610d82e595ebf423',64,NULL,1.79871304601799535758e+09,'{"type":"user","parts":[{"type":"text","text":"And go on."}],"id":"lbwfzcpw6"}');
INSERT INTO "entries" VALUES(66,'610d82e595ebf423',65,NULL,1798713046.02932,'{"type":"reply","parts":[{"type":"text","text":"Two."}],"model":"work/scripted","id":"fqwjh3gci"}');
INSERT INTO "entries" VALUES(67,'610d82e595ebf423',66,NULL,1.79871304606024289126e+09,'{"type":"turn_end","turn_id":"lbwfzcpw6","stop_reason":"end_turn"}');
INSERT INTO "entries" VALUES(68,'610d82e595ebf423',67,NULL,1.79871304630007910725e+09,'{"type":"compaction","id":"qlmybegxy","method":"summary","kept":["fqwjh3gci"],"quoted":["42xnuogdc","gvof5hsil","spywqco6j","lbwfzcpw6"],"clips":{},"summary":"A summary.","covers":["42xnuogdc","lbwfzcpw6"],"model":"work/small","tokens_before":2904,"tokens_after":2805}');
INSERT INTO "entries" VALUES(69,'610d82e595ebf423',68,NULL,1.79871304630212068553e+09,'{"type":"choice","mode":"plan"}');
INSERT INTO "entries" VALUES(70,'610d82e595ebf423',69,NULL,1.79871304631235051155e+09,'{"type":"user","parts":[{"type":"text","text":"After the summary."}],"id":"tzkbjeixq"}');
INSERT INTO "entries" VALUES(71,'610d82e595ebf423',70,NULL,1.79871304631367230414e+09,'{"type":"remark","message_id":"tzkbjeixq","text":"Plan mode: you may read and search, but change nothing. When you know how to do the task, call submit_plan.","topic":"mode"}');
INSERT INTO "entries" VALUES(72,'610d82e595ebf423',71,NULL,1.7987130463176131249e+09,'{"type":"remark","message_id":"","text":"Git: this is not a repository\nTop level: calc.py, notes.txt, ready","in_zone":true}');
INSERT INTO "entries" VALUES(73,'610d82e595ebf423',72,NULL,1.79871304632421398156e+09,'{"type":"reply","parts":[{"type":"text","text":"Done."}],"model":"work/scripted","id":"gdfgmju22"}');
INSERT INTO "entries" VALUES(74,'610d82e595ebf423',73,NULL,1.79871304633913755418e+09,'{"type":"turn_end","turn_id":"tzkbjeixq","stop_reason":"end_turn"}');
INSERT INTO "entries" VALUES(75,'0501b187026505d7',NULL,NULL,1.79871304638178849217e+09,'{"type":"user","parts":[{"type":"text","text":"Have add() renamed."}],"id":"vjdrpie5r"}');
INSERT INTO "entries" VALUES(76,'0501b187026505d7',75,NULL,1.79871304639140701291e+09,'{"type":"remark","message_id":"","text":"Git: this is not a repository\nTop level: calc.py, notes.txt, ready","in_zone":true}');
INSERT INTO "entries" VALUES(77,'0501b187026505d7',76,NULL,1.79871304639635396002e+09,'{"type":"reply","parts":[{"type":"tool_call","id":"qkyd45o5c","name":"task","arguments":"{\"description\":\"Rename\",\"prompt\":\"Rename add().\",\"isolated\":true}","wire_id":"call_10"}],"model":"work/scripted","id":"ven2qcsob"}');
INSERT INTO "entries" VALUES(78,'0501b187026505d7',77,'eqntscr2e',1798713046.39693,'{"type":"delegation","call_id":"qkyd45o5c","definition":"general","description":"Rename","prompt":"Rename add().","number":1,"is_isolated":true}');
INSERT INTO "entries" VALUES(79,'0501b187026505d7',78,'eqntscr2e',1.79871304639705157282e+09,'{"type":"steering","message":{"type":"user","parts":[{"type":"text","text":"Rename add()."}],"id":"br4rghjzk"}}');
INSERT INTO "entries" VALUES(80,'0501b187026505d7',79,'eqntscr2e',1.79871304660936808588e+09,'{"type":"user","parts":[{"type":"text","text":"Rename add()."}],"id":"br4rghjzk"}');
INSERT INTO "entries" VALUES(81,'0501b187026505d7',80,'eqntscr2e',1.79871304661492896082e+09,'{"type":"remark","message_id":"","text":"Git: this is not a repository\nTop level: calc.py, notes.txt, ready","in_zone":true}');
INSERT INTO "entries" VALUES(82,'0501b187026505d7',81,'eqntscr2e',1.79871304661874294281e+09,'{"type":"reply","parts":[{"type":"tool_call","id":"lq2jhqq72","name":"read_file","arguments":"{\"path\":\"calc.py\"}","wire_id":"call_11"}],"model":"work/scripted","id":"qs5mrw2mx"}');
INSERT INTO "entries" VALUES(83,'0501b187026505d7',82,'eqntscr2e',1.79871304662080717081e+09,'{"type":"tool_result","id":"lq2jhqq72","text":"1\tdef add(a, b):\n2\t    return a + b"}');
INSERT INTO "entries" VALUES(84,'0501b187026505d7',83,'eqntscr2e',1.79871304662421131132e+09,'{"type":"reply","parts":[{"type":"tool_call","id":"ixvhndvb5","name":"edit_file","arguments":"{\"path\":\"calc.py\",\"old_text\":\"add\",\"new_text\":\"plus\"}","wire_id":"call_12"}],"model":"work/scripted","id":"4sqr4zblf"}');
INSERT INTO "entries" VALUES(85,'0501b187026505d7',84,'eqntscr2e',1.79871304664329266552e+09,'{"type":"tool_result","id":"ixvhndvb5","text":"Edited calc.py at line 1.","changes":[{"operation":"edit","path":"/marline/copies/0501b187026505d7/eqntscr2e/tree/calc.py","old_text":"def add(a, b):\n    return a + b\n","new_text":"def plus(a, b):\n    return a + b\n"}]}');
INSERT INTO "entries" VALUES(86,'0501b187026505d7',85,'eqntscr2e',1.79871304683842611312e+09,'{"type":"delegation_end","stop_reason":"error","error":"work refused the request (Not today).","report":{"state":"failed","notice":"Task 1 (Rename) did not finish. work refused the request (Not today). Its changes to `calc.py` are not merged. Its copy is kept until `/tasks merge 1` or `/tasks discard 1`.","text":"Task 1 (Rename) did not finish. work refused the request (Not today).\n\nIts work so far (recall has all of it):\n\nread_file({\"path\":\"calc.py\"})\n\n1\tdef add(a, b):\n2\t    return a + b\n\nedit_file({\"path\":\"calc.py\",\"old_text\":\"add\",\"new_text\":\"plus\"})\n\nEdited calc.py at line 1.\n\nIts changes to `calc.py` are not merged.\n\nIts copy is kept. Settle that with manage_task: merge, discard, or a message.","cost_usd":0.0036969999999999998}}');
INSERT INTO "entries" VALUES(87,'0501b187026505d7',77,NULL,1.79871304683931279187e+09,'{"type":"tool_result","id":"qkyd45o5c","text":"Task 1 has ended. Its report follows.","is_error":true}');
INSERT INTO "entries" VALUES(88,'0501b187026505d7',87,NULL,1.79871304683971500399e+09,'{"type":"remark","message_id":"qkyd45o5c","text":"Task 1 (Rename) did not finish. work refused the request (Not today).\n\nIts work so far (recall has all of it):\n\nread_file({\"path\":\"calc.py\"})\n\n1\tdef add(a, b):\n2\t    return a + b\n\nedit_file({\"path\":\"calc.py\",\"old_text\":\"add\",\"new_text\":\"plus\"})\n\nEdited calc.py at line 1.\n\nIts changes to `calc.py` are not merged.\n\nIts copy is kept. Settle that with manage_task: merge, discard, or a message.","report_of":"qkyd45o5c"}');
INSERT INTO "entries" VALUES(89,'0501b187026505d7',88,NULL,1.79871304684839248655e+09,'{"type":"reply","parts":[{"type":"text","text":"Done."}],"model":"work/scripted","id":"ob4lbnxv2"}');
INSERT INTO "entries" VALUES(90,'0501b187026505d7',89,NULL,1.79871304686729025835e+09,'{"type":"turn_end","turn_id":"vjdrpie5r","stop_reason":"end_turn"}');
INSERT INTO "entries" VALUES(91,'b31d9c87353583df',NULL,NULL,1.79871304687185168263e+09,'{"type":"choice","mode":"edit"}');
INSERT INTO "entries" VALUES(92,'b31d9c87353583df',91,NULL,1.79871304690497827534e+09,'{"type":"user","parts":[{"type":"text","text":"From now on, answer in German."},{"type":"note","text":"Edit the attached part of the file in place, and change only what that needs."}],"id":"kxb26ouoa"}');
INSERT INTO "entries" VALUES(93,'b31d9c87353583df',92,NULL,1.79871304691203379635e+09,'{"type":"remark","message_id":"","text":"Git: this is not a repository\nTop level: calc.py, notes.txt, ready","in_zone":true}');
INSERT INTO "entries" VALUES(94,'b31d9c87353583df',93,NULL,1.7987130469190256596e+09,'{"type":"reply","parts":[{"type":"text","text":"Done."}],"model":"work/scripted","id":"pqqvsg6pz"}');
INSERT INTO "entries" VALUES(95,'b31d9c87353583df',94,NULL,1.79871304693349957472e+09,'{"type":"turn_end","turn_id":"kxb26ouoa","stop_reason":"end_turn"}');
INSERT INTO "entries" VALUES(96,'b31d9c87353583df',95,NULL,1.79871304704660773272e+09,'{"type":"user","parts":[{"type":"text","text":"Wait."}],"id":"4w4zjw527"}');
INSERT INTO "entries" VALUES(97,'b31d9c87353583df',96,NULL,1.79871304705556488037e+09,'{"type":"reply","parts":[{"type":"tool_call","id":"sbfymw727","name":"shell","arguments":"{\"command\":\"nohup sleep 60\"}","wire_id":"call_13"}],"model":"work/scripted","id":"wgpcggq7q"}');
INSERT INTO "entries" VALUES(98,'b31d9c87353583df',97,NULL,1.79871304707596921918e+09,'{"type":"unstarted","call_ids":["sbfymw727"]}');
INSERT INTO "entries" VALUES(99,'b31d9c87353583df',98,NULL,1.79871304708404302599e+09,'{"type":"unstarted","call_ids":[]}');
CREATE TABLE inline_sessions (
            session_id TEXT PRIMARY KEY REFERENCES sessions ON DELETE CASCADE
        );
INSERT INTO "inline_sessions" VALUES('b31d9c87353583df');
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
INSERT INTO "ledger" VALUES(1,1798713044.6603,'8520a55e32a430d2','snpqu66jj',NULL,'work/scripted','main',2114,34,0,0,0.002182);
INSERT INTO "ledger" VALUES(2,1.79871304466866683961e+09,'8520a55e32a430d2','snpqu66jj',NULL,'work/scripted','main',2184,36,0,0,0.002256);
INSERT INTO "ledger" VALUES(3,1.79871304470423626895e+09,'8520a55e32a430d2','snpqu66jj',NULL,'work/scripted','main',2253,33,0,0,0.002319);
INSERT INTO "ledger" VALUES(4,1.79871304471672105789e+09,'8520a55e32a430d2','snpqu66jj',NULL,'work/scripted','main',2319,27,0,0,0.002373);
INSERT INTO "ledger" VALUES(5,1.7987130448795132637e+09,'8520a55e32a430d2','snpqu66jj',NULL,'work/scripted','main',2375,32,0,0,0.002439);
INSERT INTO "ledger" VALUES(6,1.79871304488692879673e+09,'8520a55e32a430d2','snpqu66jj',NULL,'work/scripted','main',2438,6,0,0,0.00245);
INSERT INTO "ledger" VALUES(7,1.79871304506499552723e+09,'610d82e595ebf423','42xnuogdc',NULL,'work/scripted','main',2231,38,0,0,0.002307);
INSERT INTO "ledger" VALUES(8,1.79871304507408833503e+09,'610d82e595ebf423','42xnuogdc',NULL,'work/scripted','main',2301,27,0,0,0.002355);
INSERT INTO "ledger" VALUES(9,1.79871304509544634817e+09,'610d82e595ebf423','42xnuogdc',NULL,'work/scripted','main',2638,33,0,0,0.002704);
INSERT INTO "ledger" VALUES(10,1.79871304510300087926e+09,'610d82e595ebf423','42xnuogdc','qh6difjhk','work/scripted','subagent',1730,25,0,0,0.00178);
INSERT INTO "ledger" VALUES(11,1.79871304510852789877e+09,'610d82e595ebf423','42xnuogdc','qh6difjhk','work/scripted','subagent',1782,8,0,0,0.001798);
INSERT INTO "ledger" VALUES(12,1.79871304511219549178e+09,'610d82e595ebf423','42xnuogdc',NULL,'work/scripted','main',2702,35,0,0,0.002772);
INSERT INTO "ledger" VALUES(13,1.79871304524669909478e+09,'610d82e595ebf423','42xnuogdc','pnoibbqoy','work/scripted','subagent',1774,8,0,0,0.00179);
INSERT INTO "ledger" VALUES(14,1.79871304571291947362e+09,'610d82e595ebf423','42xnuogdc',NULL,'work/scripted','main',2828,7,0,0,0.002842);
INSERT INTO "ledger" VALUES(15,1.79871304583027362823e+09,'610d82e595ebf423','gvof5hsil',NULL,'work/scripted','main',2862,5,0,0,0.002872);
INSERT INTO "ledger" VALUES(16,1.79871304589847612383e+09,'610d82e595ebf423','mzpoc23xo',NULL,'work/scripted','main',2883,12,0,0,0.002907);
INSERT INTO "ledger" VALUES(17,1.79871304601726913455e+09,'610d82e595ebf423','spywqco6j',NULL,'work/scripted','main',2880,44,0,0,0.002968);
INSERT INTO "ledger" VALUES(18,1.79871304602911543843e+09,'610d82e595ebf423','lbwfzcpw6',NULL,'work/scripted','main',2899,4,0,0,0.002907);
INSERT INTO "ledger" VALUES(19,1.79871304629980111123e+09,'610d82e595ebf423','vsc37y4ew',NULL,'work/small','compaction',634,6,0,0,NULL);
INSERT INTO "ledger" VALUES(20,1.7987130463240351677e+09,'610d82e595ebf423','tzkbjeixq',NULL,'work/scripted','main',2348,5,0,0,0.002358);
INSERT INTO "ledger" VALUES(21,1.7987130463960924148e+09,'0501b187026505d7','vjdrpie5r',NULL,'work/scripted','main',2150,38,0,0,0.002226);
INSERT INTO "ledger" VALUES(22,1.79871304661850595473e+09,'0501b187026505d7','vjdrpie5r','eqntscr2e','work/scripted','subagent',1756,26,0,0,0.001808);
INSERT INTO "ledger" VALUES(23,1.79871304662398838998e+09,'0501b187026505d7','vjdrpie5r','eqntscr2e','work/scripted','subagent',1817,36,0,0,0.001889);
INSERT INTO "ledger" VALUES(24,1.79871304684816241264e+09,'0501b187026505d7','vjdrpie5r',NULL,'work/scripted','main',2335,5,0,0,0.002345);
INSERT INTO "ledger" VALUES(25,1.79871304691884374617e+09,'b31d9c87353583df','kxb26ouoa',NULL,'work/scripted','main',2177,5,0,0,0.002187);
INSERT INTO "ledger" VALUES(26,1.79871304705520439152e+09,'b31d9c87353583df','4w4zjw527',NULL,'work/scripted','main',2195,28,0,0,0.002251);
CREATE TABLE memories (
            id INTEGER PRIMARY KEY AUTOINCREMENT,
            project TEXT,
            text TEXT NOT NULL,
            updated_at REAL NOT NULL
        );
INSERT INTO "memories" VALUES(1,NULL,'Call me Sam.',1.79871304501484751705e+09);
INSERT INTO "memories" VALUES(2,'@PROJECT@','Use tabs here.',1.798713045023080349e+09);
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
INSERT INTO "sessions" VALUES('8520a55e32a430d2','@PROJECT@','Fix add().',1.79871304454134798046e+09,1.79871304488818264011e+09);
INSERT INTO "sessions" VALUES('610d82e595ebf423','@PROJECT@','Look around.',1.79871304502903819086e+09,1.79871304631235051155e+09);
INSERT INTO "sessions" VALUES('0501b187026505d7','@PROJECT@','Have add() renamed.',1.79871304634247016905e+09,1.79871304660936808588e+09);
INSERT INTO "sessions" VALUES('b31d9c87353583df','@PROJECT@','From now on, answer in German.',1.79871304687109613423e+09,1.79871304704660773272e+09);
CREATE INDEX sessions_by_time ON sessions (updated_at, id);
CREATE INDEX entries_by_session ON entries (session_id, id);
CREATE INDEX ledger_by_session ON ledger (session_id, turn_id);
DELETE FROM "sqlite_sequence";
INSERT INTO "sqlite_sequence" VALUES('memories',2);
INSERT INTO "sqlite_sequence" VALUES('directives',1);
COMMIT;
PRAGMA user_version = 3;
