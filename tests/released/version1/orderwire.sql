BEGIN TRANSACTION;
CREATE TABLE chats (
        id TEXT PRIMARY KEY,
        name TEXT NOT NULL,
        folder TEXT NOT NULL,
        agent TEXT NOT NULL,
        session_id TEXT NOT NULL,
        created_at REAL NOT NULL,
        last_active REAL NOT NULL
    );
INSERT INTO "chats" VALUES('b4c158960f5f45a6894e314418d0721e','billing','@HOME@/projects/billing','pi','af1f5558-8f66-4af7-bbc8-a26446510551',1.7990776408417143822e+09,1.79907765680392479901e+09);
CREATE TABLE turns (
        id INTEGER PRIMARY KEY AUTOINCREMENT,
        chat_id TEXT NOT NULL REFERENCES chats ON DELETE CASCADE,
        transcript TEXT NOT NULL,
        state TEXT NOT NULL,
        draft INTEGER NOT NULL,
        reply TEXT NOT NULL,
        heard TEXT,
        detail TEXT NOT NULL,
        stages_ms TEXT NOT NULL,
        created_at REAL NOT NULL
    );
INSERT INTO "turns" VALUES(1,'b4c158960f5f45a6894e314418d0721e','Which branch am I on?','done',0,'Let me look.

You are on the main branch.',NULL,'','{"pause": 80, "whisper": 1030, "held": 0, "model": 222, "opening": 13, "voice": 216, "wait": 7}',1.79907764736958622931e+09);
INSERT INTO "turns" VALUES(2,'b4c158960f5f45a6894e314418d0721e','What changed in the last commit?','done',0,'The last commit doubled the retry delay. It also has a part that nobody waits to hear. It also has a part that nobody waits to hear. It also has a part that nobody waits to hear. It also has a part that nobody waits to hear. It also has a part that nobody waits to hear. It also has a part that nobody waits to hear. It also has a part that nobody waits to hear. It also has a part that nobody waits to hear. It also has a part that nobody waits to hear.','The last commit doubled the retry delay. It also has a part','','{"pause": 80, "whisper": 999, "held": 0, "model": 106, "opening": 17, "voice": 436, "wait": 1}',1.79907765680368423458e+09);
CREATE INDEX turns_by_chat ON turns (chat_id, id);
CREATE INDEX open_turns ON turns (id) WHERE draft OR state IN ('waiting', 'running');
DELETE FROM "sqlite_sequence";
INSERT INTO "sqlite_sequence" VALUES('turns',2);
COMMIT;
PRAGMA user_version = 1;
