BEGIN TRANSACTION;
CREATE TABLE calls (
        id INTEGER PRIMARY KEY,
        ended_at REAL NOT NULL,
        length_ms INTEGER NOT NULL,
        lost_ms INTEGER NOT NULL,
        echoes INTEGER NOT NULL
    );
INSERT INTO "calls" VALUES(1,1.79907761265126705171e+09,23880,0,0);
CREATE TABLE chats (
        id TEXT PRIMARY KEY,
        name TEXT NOT NULL,
        folder TEXT NOT NULL,
        agent TEXT NOT NULL,
        session_id TEXT NOT NULL,
        created_at REAL NOT NULL,
        last_active REAL NOT NULL
    , settings TEXT NOT NULL DEFAULT '{}', origin TEXT NOT NULL DEFAULT 'null', context_from INTEGER NOT NULL DEFAULT 0, ring_until REAL NOT NULL DEFAULT 0, news TEXT NOT NULL DEFAULT '');
INSERT INTO "chats" VALUES('ebc8dc42c58c4127bcac802f656a07bc','billing','@HOME@/projects/billing','pi','f934878b-d7a3-4746-8f95-8f9c58bd6f8a',1.79907758832625842091e+09,1.79907761550769424441e+09,'{"speaking_rate": 1.25, "save_path": "notes", "auto_commit": true, "edit_mode": true}','null',0,0.0,'');
INSERT INTO "chats" VALUES('4542359f773744da8e2920a612d20388','billing','@HOME@/projects/billing','pi','44063cff-118e-40cd-8a37-826d6c5835d5',1.79907761741968846317e+09,1.79907761743536186212e+09,'{}','{"id": "01a2e161-dc64-7180-a361-542bd6d7f881", "path": "@HOME@/pi/sessions/--home-projects-billing--/2027-01-04T15-46-56-740Z_01a2e161-dc64-7180-a361-542bd6d7f881.jsonl", "title": "Remember the pi number.", "modified_at": 1799077617.2448525}',0,0.0,'');
INSERT INTO "chats" VALUES('d208c597523e427489b91ca604549fda','billing','@HOME@/projects/billing','claude','cb8f14f1-1cb0-4415-b551-521658d40d7e',1.79907762039500927929e+09,1.79907762040191888811e+09,'{}','{"id": "8806987b-2c4c-487d-92f3-82e8b4d4a388", "path": "@HOME@/claude/projects/-home-projects-billing/8806987b-2c4c-487d-92f3-82e8b4d4a388.jsonl", "title": "Remember the claude number.", "modified_at": 1799077620.3008523}',0,0.0,'');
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
    , client_id TEXT NOT NULL DEFAULT '', overrides TEXT NOT NULL DEFAULT '{}', tools TEXT NOT NULL DEFAULT '[]', approvals TEXT NOT NULL DEFAULT '[]', notice TEXT NOT NULL DEFAULT '', audio_degraded INTEGER NOT NULL DEFAULT 0, owed_until REAL NOT NULL DEFAULT 0, resume_at INTEGER NOT NULL DEFAULT 0, in_context INTEGER NOT NULL DEFAULT 0);
INSERT INTO "turns" VALUES(1,'ebc8dc42c58c4127bcac802f656a07bc','Which branch am I on?','done',0,'Let me look.

You are on the main branch.',NULL,'','{"pause": 40, "whisper": 1871, "held": 0, "model": 274, "opening": 1, "voice": 340, "wait": 11}',1.79907759632108235356e+09,'','{}','[{"name": "git_branch", "subject": ""}]','[]','',0,0.0,0,1);
INSERT INTO "turns" VALUES(2,'ebc8dc42c58c4127bcac802f656a07bc','What changed in the last commit?','done',0,'The last commit doubled the retry delay. It also has a part that nobody waits to hear. It also has a part that nobody waits to hear. It also has a part that nobody waits to hear. It also has a part that nobody waits to hear. It also has a part that nobody waits to hear. It also has a part that nobody waits to hear. It also has a part that nobody waits to hear. It also has a part that nobody waits to hear. It also has a part that nobody waits to hear.','The last commit doubled the retry delay.','','{"pause": 40, "whisper": 1915, "held": 0, "model": 79, "opening": 14, "voice": 462, "wait": 15}',1.79907760786731767653e+09,'','{}','[]','[]','',0,1.79907821265066146846e+09,40,1);
INSERT INTO "turns" VALUES(3,'ebc8dc42c58c4127bcac802f656a07bc','Save a note: Grüße, ship on Friday.','done',0,'Saved.',NULL,'','{"model": 2211}',1.79907761295776581766e+09,'from-the-phone','{"audio_response": false}','[{"name": "write_file", "subject": "plan.md"}]','[]','',0,0.0,0,1);
INSERT INTO "turns" VALUES(4,'ebc8dc42c58c4127bcac802f656a07bc','Make it ready.','done',0,'It is ready.',NULL,'','{"model": 156}',1.79907761522633028025e+09,'','{"audio_response": false}','[{"name": "bash", "subject": "touch ready"}]','[{"id": "al0ERyQDNmx2", "kind": "command", "subject": "touch ready", "sentence": "I want to run the command: touch, ready.", "diff": "", "ordinary": false, "decision": "approved", "by": "page"}]','',0,0.0,0,1);
INSERT INTO "turns" VALUES(5,'ebc8dc42c58c4127bcac802f656a07bc','This one fails.','failed',0,'The model provider did not accept the sign-in.',NULL,'401: {"message":"Wrong key"}','{}',1.79907761550768923756e+09,'','{"audio_response": false}','[]','[]','The model provider did not accept the sign-in.',0,0.0,0,1);
INSERT INTO "turns" VALUES(6,'4542359f773744da8e2920a612d20388','Add one to it.','done',0,'Noted.',NULL,'','{"model": 1961}',1.79907761743535637858e+09,'','{"audio_response": false}','[]','[]','',0,0.0,0,1);
INSERT INTO "turns" VALUES(7,'d208c597523e427489b91ca604549fda','Add one to it.','done',0,'Noted.',NULL,'','{"model": 4373}',1.79907762040191507336e+09,'','{"audio_response": false}','[]','[]','',0,0.0,0,1);
CREATE INDEX turns_by_chat ON turns (chat_id, id);
CREATE UNIQUE INDEX turns_by_client ON turns (chat_id, client_id) WHERE client_id != '';
CREATE INDEX owed_turns ON turns (chat_id, owed_until) WHERE owed_until > 0;
CREATE INDEX open_turns ON turns (id) WHERE draft OR state IN ('transcribing', 'waiting', 'running');
DELETE FROM "sqlite_sequence";
INSERT INTO "sqlite_sequence" VALUES('turns',7);
COMMIT;
PRAGMA user_version = 2;
