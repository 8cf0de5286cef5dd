BEGIN TRANSACTION;
CREATE TABLE blobs (hash BLOB PRIMARY KEY, data BLOB NOT NULL);
CREATE TABLE changes (
            id INTEGER PRIMARY KEY AUTOINCREMENT,
            turn TEXT NOT NULL,
            cause TEXT NOT NULL,
            kind TEXT NOT NULL,
            path BLOB NOT NULL,
            detail BLOB NOT NULL,
            before BLOB,
            before_mode INTEGER,
            after BLOB,
            after_mode INTEGER,
            undone_by TEXT
        , review_group INTEGER, branch BLOB NOT NULL DEFAULT x'');
INSERT INTO "changes" VALUES(1,'446nbuyud','b4z25iuwp','gap',X'2E',X'6D61726C696E6520656E646564207768696C65206120636F6D6D616E642072616E2C20736F20776861742074686174206368616E676564206973206E6F74206F6E207265636F72642E',NULL,NULL,NULL,NULL,NULL,NULL,X'');
CREATE TABLE folder (path BLOB NOT NULL);
CREATE TABLE notes (id INTEGER PRIMARY KEY, text TEXT NOT NULL);
CREATE TABLE reviews (path BLOB PRIMARY KEY, weave BLOB NOT NULL);
CREATE TABLE turns (id TEXT PRIMARY KEY);
INSERT INTO "turns" VALUES('446nbuyud');
CREATE INDEX changes_in_review ON changes (review_group) WHERE review_group NOT NULL;
DELETE FROM "sqlite_sequence";
INSERT INTO "sqlite_sequence" VALUES('changes',1);
COMMIT;
PRAGMA user_version = 3;
