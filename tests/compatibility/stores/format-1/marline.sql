BEGIN TRANSACTION;
CREATE TABLE entries (
            id INTEGER PRIMARY KEY,
            session_id TEXT NOT NULL REFERENCES sessions ON DELETE CASCADE,
            parent INTEGER,
            agent TEXT,
            created_at REAL NOT NULL,
            body TEXT NOT NULL
        );
INSERT INTO "entries" VALUES(1,'71d7cc4eca90bd21',NULL,NULL,1.7982126504370963574e+09,'{"type":"user","parts":[{"type":"text","text":"When is the ferry?"}],"id":"a3v5nfd3n"}');
INSERT INTO "entries" VALUES(2,'71d7cc4eca90bd21',1,NULL,1.79821265046829271323e+09,'{"type":"reply","parts":[{"type":"tool_call","id":"xxzrmwtky","name":"read_file","arguments":"{\"path\":\"a.txt\"}","wire_id":"call_0"}],"model":"openai/scripted","id":"fkkv247am"}');
INSERT INTO "entries" VALUES(3,'71d7cc4eca90bd21',2,NULL,1.79821265078805351254e+09,'{"type":"tool_result","id":"xxzrmwtky","text":"1\tThe ferry leaves at six."}');
INSERT INTO "entries" VALUES(4,'71d7cc4eca90bd21',3,NULL,1.79821265079467201234e+09,'{"type":"reply","parts":[{"type":"text","text":"At six."}],"model":"openai/scripted","id":"xrtk3eyof"}');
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
INSERT INTO "ledger" VALUES(1,1.79821265046796369547e+09,'71d7cc4eca90bd21','cxvbejykv',NULL,'openai/scripted','main',1554,25,0,0,NULL);
INSERT INTO "ledger" VALUES(2,1.79821265079451489453e+09,'71d7cc4eca90bd21','cxvbejykv',NULL,'openai/scripted','main',1612,5,0,0,NULL);
CREATE TABLE rules (
            project TEXT NOT NULL,
            effect TEXT NOT NULL,
            rule TEXT NOT NULL,
            PRIMARY KEY (project, rule)
        );
INSERT INTO "rules" VALUES('@PROJECT@','allow','shell(make test)');
CREATE TABLE sessions (
            id TEXT PRIMARY KEY,
            cwd TEXT NOT NULL,
            title TEXT,
            created_at REAL NOT NULL,
            updated_at REAL NOT NULL
        );
INSERT INTO "sessions" VALUES('71d7cc4eca90bd21','@PROJECT@','When is the ferry?',1.79821265035452580458e+09,1.79821265079467201234e+09);
CREATE INDEX sessions_by_time ON sessions (updated_at, id);
CREATE INDEX entries_by_session ON entries (session_id, id);
CREATE INDEX ledger_by_session ON ledger (session_id, turn_id);
COMMIT;
PRAGMA user_version = 1;
