BEGIN TRANSACTION;
CREATE TABLE calls (
        id INTEGER PRIMARY KEY,
        ended_at REAL NOT NULL,
        length_ms INTEGER NOT NULL,
        lost_ms INTEGER NOT NULL,
        echoes INTEGER NOT NULL
    );
INSERT INTO "calls" VALUES(1,1.7990843466622874737e+09,17180,0,0);
CREATE TABLE chats (
        id TEXT PRIMARY KEY,
        name TEXT NOT NULL,
        folder TEXT NOT NULL,
        agent TEXT NOT NULL,
        session_id TEXT NOT NULL,
        created_at REAL NOT NULL,
        last_active REAL NOT NULL
    , settings TEXT NOT NULL DEFAULT '{}', origin TEXT NOT NULL DEFAULT 'null', context_from INTEGER NOT NULL DEFAULT 0, ring_until REAL NOT NULL DEFAULT 0, news TEXT NOT NULL DEFAULT '');
INSERT INTO "chats" VALUES('1977c8342fc74fd090e1bf906023f7f4','billing','@HOME@/projects/billing','pi','26fab7fb-2cab-443e-9795-f133602ec12b',1.79908432931692337988e+09,1.79908434764477777488e+09,'{"speaking_rate": 1.25, "save_path": "notes", "auto_commit": true, "edit_mode": true}','null',0,0.0,'');
INSERT INTO "chats" VALUES('6ac7a2b57a9e4893a43d4a779f9b27c1','billing','@HOME@/projects/billing','pi','f180d09c-15ee-44a7-8d78-ea74b8e3a1fb',1.79908434818418455124e+09,1.79908434818811035159e+09,'{}','{"id": "01a2e1c8-9242-7084-82fd-38b22ffaa615", "path": "@HOME@/pi/sessions/--home-projects-billing--/2027-01-04T17-39-07-971Z_01a2e1c8-9242-7084-82fd-38b22ffaa615.jsonl", "title": "Remember the pi number.", "modified_at": 1799084348.120511}',0,0.0,'');
INSERT INTO "chats" VALUES('34d61ad7062740db85dbf57b2b21f685','billing','@HOME@/projects/billing','claude','054dbbdf-49fa-4c8d-bc89-be342d8195ef',1.79908434942278599739e+09,1.79908434942622542374e+09,'{}','{"id": "e124ad98-3301-4a48-87c5-b056be58811e", "path": "@HOME@/claude/projects/-home-projects-billing/e124ad98-3301-4a48-87c5-b056be58811e.jsonl", "title": "Remember the claude number.", "modified_at": 1799084349.3500872}',0,0.0,'');
CREATE TABLE notes (
        id TEXT PRIMARY KEY,
        chat_id TEXT NOT NULL REFERENCES chats ON DELETE CASCADE,
        path TEXT NOT NULL
    );
INSERT INTO "notes" VALUES('1977c8342fc74fd090e1bf906023f7f4/notes/plan.md','1977c8342fc74fd090e1bf906023f7f4','notes/plan.md');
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
    , client_id TEXT NOT NULL DEFAULT '', overrides TEXT NOT NULL DEFAULT '{}', tools TEXT NOT NULL DEFAULT '[]', approvals TEXT NOT NULL DEFAULT '[]', notice TEXT NOT NULL DEFAULT '', audio_degraded INTEGER NOT NULL DEFAULT 0, owed_until REAL NOT NULL DEFAULT 0, resume_at INTEGER NOT NULL DEFAULT 0, in_context INTEGER NOT NULL DEFAULT 0, message_ends TEXT NOT NULL DEFAULT '[]', aloud INTEGER NOT NULL DEFAULT 0);
INSERT INTO "turns" VALUES(1,'1977c8342fc74fd090e1bf906023f7f4','Which branch am I on?','done',0,'Let me look.

You are on the main branch.',NULL,'','{"pause": 40, "whisper": 289, "held": 0, "model": 91, "opening": 1, "voice": 64, "wait": 7}',1.79908433437684607504e+09,'','{}','[{"name": "git_branch", "subject": ""}]','[]','',0,0.0,0,1,'[14, 43]',1);
INSERT INTO "turns" VALUES(2,'1977c8342fc74fd090e1bf906023f7f4','What changed in the last commit?','done',0,'The last commit doubled the retry delay. It also has a part that nobody waits to hear. It also has a part that nobody waits to hear. It also has a part that nobody waits to hear. It also has a part that nobody waits to hear. It also has a part that nobody waits to hear. It also has a part that nobody waits to hear. It also has a part that nobody waits to hear. It also has a part that nobody waits to hear. It also has a part that nobody waits to hear.','The last commit doubled the retry delay.','','{"pause": 40, "whisper": 143, "held": 0, "model": 12, "opening": 5, "voice": 74, "wait": 24}',1.79908434244477367404e+09,'','{}','[]','[]','',0,1.79908494666149950031e+09,40,1,'[457]',1);
INSERT INTO "turns" VALUES(3,'1977c8342fc74fd090e1bf906023f7f4','Save a note: Grüße, ship on Friday.','done',0,'Saved.',NULL,'','{"model": 723}',1.79908434676394915581e+09,'from-the-phone','{"audio_response": false}','[{"name": "write_file", "subject": "plan.md"}]','[]','',0,0.0,0,1,'[8]',0);
INSERT INTO "turns" VALUES(4,'1977c8342fc74fd090e1bf906023f7f4','Make it ready.','done',0,'It is ready.',NULL,'','{"model": 60}',1.79908434754489898678e+09,'','{"audio_response": false}','[{"name": "bash", "subject": "touch ready"}]','[{"id": "eFxG1IuJpDjk", "kind": "command", "subject": "touch ready", "sentence": "I want to run the command: touch, ready.", "diff": "", "ordinary": false, "decision": "approved", "by": "page", "failure": ""}]','',0,0.0,0,1,'[14]',0);
INSERT INTO "turns" VALUES(5,'1977c8342fc74fd090e1bf906023f7f4','This one fails.','failed',0,'The model provider did not accept the sign-in.',NULL,'401: {"message":"Wrong key","type":"invalid_request_error","param":null,"code":"invalid_api_key"}','{}',1.79908434764477062227e+09,'','{"audio_response": false}','[]','[]','The model provider did not accept the sign-in.',0,0.0,0,1,'[48]',0);
INSERT INTO "turns" VALUES(6,'6ac7a2b57a9e4893a43d4a779f9b27c1','Add one to it.','done',0,'Noted.',NULL,'','{"model": 659}',1.79908434818810677524e+09,'','{"audio_response": false}','[]','[]','',0,0.0,0,1,'[8]',0);
INSERT INTO "turns" VALUES(7,'34d61ad7062740db85dbf57b2b21f685','Add one to it.','done',0,'Noted.',NULL,'','{"model": 1806}',1.79908434942622184752e+09,'','{"audio_response": false}','[]','[]','',0,0.0,0,1,'[8]',0);
CREATE INDEX turns_by_chat ON turns (chat_id, id);
CREATE UNIQUE INDEX turns_by_client ON turns (chat_id, client_id) WHERE client_id != '';
CREATE INDEX owed_turns ON turns (chat_id, owed_until) WHERE owed_until > 0;
CREATE INDEX open_turns ON turns (id) WHERE draft OR state IN ('transcribing', 'waiting', 'running');
CREATE INDEX notes_by_chat ON notes (chat_id);
DELETE FROM "sqlite_sequence";
INSERT INTO "sqlite_sequence" VALUES('turns',7);
COMMIT;
PRAGMA user_version = 3;
