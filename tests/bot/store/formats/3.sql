BEGIN TRANSACTION;
CREATE TABLE "_sqlite_migrations" (
   "id" INTEGER PRIMARY KEY,
   "migration_set" TEXT,
   "name" TEXT,
   "applied_at" TEXT
);
INSERT INTO "_sqlite_migrations" VALUES(1,'numflake','first_format','2026-12-25 17:01:37.271919+00:00');
INSERT INTO "_sqlite_migrations" VALUES(2,'numflake','second_format','2026-12-29 11:15:13.471592+00:00');
INSERT INTO "_sqlite_migrations" VALUES(3,'numflake','third_format','2027-01-01 05:48:50.769330+00:00');
CREATE TABLE commands (
    id INTEGER NOT NULL, -- the comment's
    repository_id INTEGER NOT NULL,
    pull INTEGER NOT NULL,
    answer TEXT, -- set where the command starts no job
    created_at REAL NOT NULL,
    PRIMARY KEY (repository_id, id)
);
INSERT INTO "commands" VALUES(1011,1000,1,NULL,1.7982180987927012443e+09);
CREATE TABLE gauges (name TEXT PRIMARY KEY, value REAL NOT NULL);
INSERT INTO "gauges" VALUES('rate_remaining:1001',4000.0);
CREATE TABLE jobs (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    repository_id INTEGER NOT NULL,
    pull INTEGER,
    command_id INTEGER,
    sha TEXT NOT NULL, -- the commit whose CI run or command led to it
    test TEXT NOT NULL,
    side TEXT NOT NULL,
    task TEXT NOT NULL,
    work TEXT NOT NULL, -- JSON: Work
    needs_gpu INTEGER NOT NULL,
    workflow TEXT, -- set where GitHub Actions runs it
    urgent INTEGER NOT NULL,
    state TEXT NOT NULL DEFAULT 'queued',
    runner TEXT,
    lease TEXT,
    leased_at REAL,
    lease_until REAL,
    progressed INTEGER NOT NULL DEFAULT 0,
    lost_leases INTEGER NOT NULL DEFAULT 0,
    stage TEXT NOT NULL DEFAULT '',
    outcome TEXT, -- JSON: Outcome
    created_at REAL NOT NULL,
    queued_at REAL NOT NULL,
    finished_at REAL
, purpose TEXT, answer TEXT, setback TEXT, retries INTEGER NOT NULL DEFAULT 0, retry_at REAL NOT NULL DEFAULT 0);
INSERT INTO "jobs" VALUES(1,1000,1,NULL,'45dcef23288a4217697d3a7cd927af53a5cf03d4','tests.test_ops::test_sum','head','rerun','{"task":"rerun","source":{"repository_id":1000,"clone_url":"https://github.example.org/acme/kernels.git","commit":"45dcef23288a4217697d3a7cd927af53a5cf03d4","ref":"refs/pull/1/head","merge_commit":null,"trusted":true},"recipe":{"setup":null,"build":"make","build_seconds":1800.0,"directory":".","pytest_args":[],"command":null,"seed_env":[],"seed_hook":null,"trial_seconds":300.0},"case":{"classname":"tests.test_ops","name":"test_sum","file":null},"preceded_by":[{"classname":"tests.test_ops","name":"test_fine_0","file":null},{"classname":"tests.test_ops","name":"test_fine_1","file":null},{"classname":"tests.test_ops","name":"test_fine_2","file":null}],"ci_seed":null,"first_seed":0,"trials":5000,"budget_seconds":30.0,"labels":[]}',0,NULL,0,'done','gpu-1',NULL,1.79821809798520636561e+09,1.79821815798520636556e+09,0,0,'','{"tested_commit":"45dcef23288a4217697d3a7cd927af53a5cf03d4","rerun":{"test":"tests/test_ops.py::test_sum","first_seed":0,"requested":5000,"trials":5000,"failures":50,"skipped":0,"seconds":2.0,"failing_seeds":[0,1,2,3,4,5,6,7,8,9],"groups":[{"diagnosis":{"kind":"tolerance","facts":{"max_abs":0.00012207,"max_rel":1.1e-7,"rtol":0.0,"atol":0.0001,"mismatched":1,"total":64,"seed":null,"sizes":null,"dtype":null,"device":null,"file":"tests/test_ops.py","line":12,"allowed_error":null},"signature":"1740fa211e57","error":"AssertionError: Not equal to tolerance rtol=0, atol=0.0001","fault":null,"error_size":{"relative":1.1e-7,"dtype":null,"near_zero":false,"integers":false},"lineage":null},"count":50,"seeds":[0,1,2,3,4,5,6,7,8,9],"text":"AssertionError:\nNot equal to tolerance rtol=0, atol=0.0001\n\nMismatched elements: 1 / 64 (1.56%)\nMax absolute difference among violations: 0.00012207\nMax relative difference among violations: 1.1e-07\n\ntests/test_ops.py:12: AssertionError"}],"warnings":[],"pinned":false,"unpinned":false,"drawn_once":false,"module_origins":{},"versions":{},"skip_reason":null,"error":null,"replay_options":[],"trial_seconds":0.0,"carried_over":false,"speed_hint":null},"investigation":null,"code_from_commit":true,"foreign_modules":{},"devices":[],"problem":null,"detail":"","log":""}',1.79821809775629568107e+09,1.79821809775629568107e+09,1.798218098024255991e+09,NULL,NULL,NULL,0,0.0);
INSERT INTO "jobs" VALUES(2,1000,1,NULL,'45dcef23288a4217697d3a7cd927af53a5cf03d4','tests.test_ops::test_sum','base','rerun','{"task":"rerun","source":{"repository_id":1000,"clone_url":"https://github.example.org/acme/kernels.git","commit":"c47ebd946ad12de0321cacc2f8c554db988613b1","ref":"refs/heads/main","merge_commit":null,"trusted":true},"recipe":{"setup":null,"build":"make","build_seconds":1800.0,"directory":".","pytest_args":[],"command":null,"seed_env":[],"seed_hook":null,"trial_seconds":300.0},"case":{"classname":"tests.test_ops","name":"test_sum","file":null},"preceded_by":[{"classname":"tests.test_ops","name":"test_fine_0","file":null},{"classname":"tests.test_ops","name":"test_fine_1","file":null},{"classname":"tests.test_ops","name":"test_fine_2","file":null}],"ci_seed":null,"first_seed":0,"trials":5000,"budget_seconds":30.0,"labels":[]}',0,NULL,0,'done','gpu-1',NULL,1.79821809848389840133e+09,1.79821815848389840127e+09,0,0,'','{"tested_commit":"c47ebd946ad12de0321cacc2f8c554db988613b1","rerun":{"test":"tests/test_ops.py::test_sum","first_seed":0,"requested":5000,"trials":5000,"failures":45,"skipped":0,"seconds":2.0,"failing_seeds":[0,1,2,3,4,5,6,7,8,9],"groups":[{"diagnosis":{"kind":"tolerance","facts":{"max_abs":0.00012207,"max_rel":1.1e-7,"rtol":0.0,"atol":0.0001,"mismatched":1,"total":64,"seed":null,"sizes":null,"dtype":null,"device":null,"file":"tests/test_ops.py","line":12,"allowed_error":null},"signature":"1740fa211e57","error":"AssertionError: Not equal to tolerance rtol=0, atol=0.0001","fault":null,"error_size":{"relative":1.1e-7,"dtype":null,"near_zero":false,"integers":false},"lineage":null},"count":45,"seeds":[0,1,2,3,4,5,6,7,8,9],"text":"AssertionError:\nNot equal to tolerance rtol=0, atol=0.0001\n\nMismatched elements: 1 / 64 (1.56%)\nMax absolute difference among violations: 0.00012207\nMax relative difference among violations: 1.1e-07\n\ntests/test_ops.py:12: AssertionError"}],"warnings":[],"pinned":false,"unpinned":false,"drawn_once":false,"module_origins":{},"versions":{},"skip_reason":null,"error":null,"replay_options":[],"trial_seconds":0.0,"carried_over":false,"speed_hint":null},"investigation":null,"code_from_commit":true,"foreign_modules":{},"devices":[],"problem":null,"detail":"","log":""}',1.7982180980455870628e+09,1.7982180980455870628e+09,1.79821809850688457492e+09,NULL,NULL,NULL,0,0.0);
INSERT INTO "jobs" VALUES(3,1000,1,NULL,'45dcef23288a4217697d3a7cd927af53a5cf03d4','tests.test_ops::test_sum','head','investigate','{"task":"investigate","source":{"repository_id":1000,"clone_url":"https://github.example.org/acme/kernels.git","commit":"45dcef23288a4217697d3a7cd927af53a5cf03d4","ref":"refs/pull/1/head","merge_commit":null,"trusted":true},"recipe":{"setup":null,"build":"make","build_seconds":1800.0,"directory":".","pytest_args":[],"command":null,"seed_env":[],"seed_hook":null,"trial_seconds":300.0},"case":{"classname":"tests.test_ops","name":"test_sum","file":null},"preceded_by":[{"classname":"tests.test_ops","name":"test_fine_0","file":null},{"classname":"tests.test_ops","name":"test_fine_1","file":null},{"classname":"tests.test_ops","name":"test_fine_2","file":null}],"ci_seed":null,"first_seed":0,"trials":5000,"budget_seconds":120.0,"labels":[]}',0,NULL,0,'done','gpu-1',NULL,1.79821809859862780569e+09,1.79821815859862780577e+09,0,0,'','{"tested_commit":"45dcef23288a4217697d3a7cd927af53a5cf03d4","rerun":null,"investigation":{"test":"tests/test_ops.py::test_sum","cause":"tolerance","headline":"tolerance at work","explanation":"Because.","flaky":true,"rerun":{"test":"tests/test_ops.py::test_sum","first_seed":0,"requested":1000,"trials":1000,"failures":10,"skipped":0,"seconds":2.0,"failing_seeds":[0,1,2,3,4,5,6,7,8,9],"groups":[{"diagnosis":{"kind":"tolerance","facts":{"max_abs":0.00012207,"max_rel":1.1e-7,"rtol":0.0,"atol":0.0001,"mismatched":1,"total":64,"seed":null,"sizes":null,"dtype":null,"device":null,"file":"tests/test_ops.py","line":12,"allowed_error":null},"signature":"1740fa211e57","error":"AssertionError: Not equal to tolerance rtol=0, atol=0.0001","fault":null,"error_size":{"relative":1.1e-7,"dtype":null,"near_zero":false,"integers":false},"lineage":null},"count":10,"seeds":[0,1,2,3,4,5,6,7,8,9],"text":"AssertionError:\nNot equal to tolerance rtol=0, atol=0.0001\n\nMismatched elements: 1 / 64 (1.56%)\nMax absolute difference among violations: 0.00012207\nMax relative difference among violations: 1.1e-07\n\ntests/test_ops.py:12: AssertionError"}],"warnings":[],"pinned":false,"unpinned":false,"drawn_once":false,"module_origins":{},"versions":{},"skip_reason":null,"error":null,"replay_options":[],"trial_seconds":0.0,"carried_over":false,"speed_hint":null},"unpinned_rerun":null,"experiments":[{"name":"float64","changed":"ran in float64","finding":"Cured.","before":{"failures":10,"trials":10},"after":{"failures":0,"trials":10},"share_explained":1.0}],"margins":{"title":"Error over bound","labels":["0.3-1","1-3"],"counts":[990,10],"first_failing_bin":1},"ulps":null,"fix":{"kind":"relative_tolerance","title":"relative tolerance","advice":"Scale the bound.","patch":"+ rtol=1e-6","proven":true,"proof":["It held."]}},"code_from_commit":true,"foreign_modules":{},"devices":[],"problem":null,"detail":"","log":""}',1.7982180980474925041e+09,1.7982180980474925041e+09,1.79821809862500500676e+09,NULL,NULL,NULL,0,0.0);
INSERT INTO "jobs" VALUES(4,1000,1,1011,'45dcef23288a4217697d3a7cd927af53a5cf03d4','tests.test_ops::test_sum','head','rerun','{"task":"rerun","source":{"repository_id":1000,"clone_url":"https://github.example.org/acme/kernels.git","commit":"45dcef23288a4217697d3a7cd927af53a5cf03d4","ref":"refs/pull/1/head","merge_commit":null,"trusted":true},"recipe":{"setup":null,"build":"make","build_seconds":1800.0,"directory":".","pytest_args":[],"command":null,"seed_env":[],"seed_hook":null,"trial_seconds":300.0},"case":{"classname":"tests.test_ops","name":"test_sum","file":null},"preceded_by":[{"classname":"tests.test_ops","name":"test_fine_0","file":null},{"classname":"tests.test_ops","name":"test_fine_1","file":null},{"classname":"tests.test_ops","name":"test_fine_2","file":null}],"ci_seed":null,"first_seed":0,"trials":100000,"budget_seconds":21600.0,"labels":[]}',0,NULL,1,'queued','gpu-1',NULL,1.7982180988413546085e+09,1.79821815889035415648e+09,1,0,'running trials','{"tested_commit":null,"rerun":{"test":"tests/test_ops.py::test_sum","first_seed":0,"requested":25000,"trials":25000,"failures":250,"skipped":0,"seconds":2.0,"failing_seeds":[0,1,2,3,4,5,6,7,8,9],"groups":[{"diagnosis":{"kind":"tolerance","facts":{"max_abs":0.00012207,"max_rel":1.1e-7,"rtol":0.0,"atol":0.0001,"mismatched":1,"total":64,"seed":null,"sizes":null,"dtype":null,"device":null,"file":"tests/test_ops.py","line":12,"allowed_error":null},"signature":"1740fa211e57","error":"AssertionError: Not equal to tolerance rtol=0, atol=0.0001","fault":null,"error_size":{"relative":1.1e-7,"dtype":null,"near_zero":false,"integers":false},"lineage":null},"count":250,"seeds":[0,1,2,3,4,5,6,7,8,9],"text":"AssertionError:\nNot equal to tolerance rtol=0, atol=0.0001\n\nMismatched elements: 1 / 64 (1.56%)\nMax absolute difference among violations: 0.00012207\nMax relative difference among violations: 1.1e-07\n\ntests/test_ops.py:12: AssertionError"}],"warnings":[],"pinned":false,"unpinned":false,"drawn_once":false,"module_origins":{},"versions":{},"skip_reason":null,"error":null,"replay_options":[],"trial_seconds":0.0,"carried_over":false,"speed_hint":null},"investigation":null,"code_from_commit":true,"foreign_modules":{},"devices":[],"problem":null,"detail":"","log":""}',1.79821809879248332977e+09,1.79821809879248332977e+09,NULL,NULL,NULL,'The runner could not reach the repository.',2,1798700000.0);
INSERT INTO "jobs" VALUES(5,1000,1,NULL,'45dcef23288a4217697d3a7cd927af53a5cf03d4','tests.test_ops::test_sum','base','investigate','{"task":"investigate","source":{"repository_id":1000,"clone_url":"https://github.example.org/acme/kernels.git","commit":"45dcef23288a4217697d3a7cd927af53a5cf03d4","ref":"refs/pull/1/head","merge_commit":null,"trusted":true},"recipe":{"setup":null,"build":"make","build_seconds":1800.0,"directory":".","pytest_args":[],"command":null,"seed_env":[],"seed_hook":null,"trial_seconds":300.0},"case":{"classname":"tests.test_ops","name":"test_sum","file":null},"preceded_by":[{"classname":"tests.test_ops","name":"test_fine_0","file":null},{"classname":"tests.test_ops","name":"test_fine_1","file":null},{"classname":"tests.test_ops","name":"test_fine_2","file":null}],"ci_seed":null,"earlier":null,"first_seed":0,"trials":5000,"budget_seconds":120.0,"labels":[]}',0,NULL,0,'done',NULL,NULL,NULL,NULL,0,0,'','{"tested_commit":"45dcef23288a4217697d3a7cd927af53a5cf03d4","rerun":null,"investigation":{"test":"tests/test_ops.py::test_sum","cause":"tolerance","headline":"tolerance at work","explanation":"Because.","flaky":true,"rerun":{"test":"tests/test_ops.py::test_sum","first_seed":0,"requested":1000,"trials":1000,"failures":10,"skipped":0,"seconds":2.0,"failing_seeds":[0,1,2,3,4,5,6,7,8,9],"groups":[{"diagnosis":{"kind":"tolerance","facts":{"max_abs":0.00012207,"max_rel":1.1e-7,"rtol":0.0,"atol":0.0001,"mismatched":1,"total":64,"seed":null,"sizes":null,"dtype":null,"device":null,"file":"tests/test_ops.py","line":12,"allowed_error":null},"signature":"1740fa211e57","error":"AssertionError: Not equal to tolerance rtol=0, atol=0.0001","fault":null,"error_size":{"relative":1.1e-7,"dtype":null,"near_zero":false,"integers":false},"lineage":null},"count":10,"seeds":[0,1,2,3,4,5,6,7,8,9],"text":"AssertionError:\nNot equal to tolerance rtol=0, atol=0.0001\n\nMismatched elements: 1 / 64 (1.56%)\nMax absolute difference among violations: 0.00012207\nMax relative difference among violations: 1.1e-07\n\ntests/test_ops.py:12: AssertionError"}],"warnings":[],"pinned":false,"unpinned":false,"drawn_once":false,"module_origins":{},"versions":{},"skip_reason":null,"error":null,"replay_options":[],"trial_seconds":0.0,"carried_over":false,"speed_hint":null,"has_pins":false,"overlaid":[],"seeded_by_date":false,"retried_by":null,"isolated":false,"leaks":[],"cached_draws":false,"child_failures":0},"unpinned_rerun":null,"experiments":[{"name":"float64","changed":"ran in float64","finding":"Cured.","before":{"failures":10,"trials":10},"after":{"failures":0,"trials":10},"share_explained":1.0}],"margins":{"title":"Error over bound","labels":["0.3-1","1-3"],"counts":[990,10],"first_failing_bin":1},"ulps":null,"fix":{"kind":"relative_tolerance","title":"relative tolerance","advice":"Scale the bound.","patch":"+ rtol=1e-6","proven":true,"proof":["It held."]},"distances":null,"faults":[]},"node_id":null,"flakes":[],"code_from_commit":true,"foreign_modules":{},"devices":[],"problem":null,"detail":"","log":""}',1.79854291348948383327e+09,1.79854291348948383327e+09,1.79854291348948383327e+09,'fix','Opened #3',NULL,0,0.0);
INSERT INTO "jobs" VALUES(6,1000,1,NULL,'45dcef23288a4217697d3a7cd927af53a5cf03d4','tests.test_ops::test_sum','base','quarantine','{"task":"quarantine","source":{"repository_id":1000,"clone_url":"https://github.example.org/acme/kernels.git","commit":"45dcef23288a4217697d3a7cd927af53a5cf03d4","ref":"refs/pull/1/head","merge_commit":null,"trusted":true},"recipe":{"setup":null,"build":"make","build_seconds":1800.0,"directory":".","pytest_args":[],"command":null,"seed_env":[],"seed_hook":null,"trial_seconds":300.0},"case":{"classname":"tests.test_ops","name":"test_sum","file":null},"preceded_by":[{"classname":"tests.test_ops","name":"test_fine_0","file":null},{"classname":"tests.test_ops","name":"test_fine_1","file":null},{"classname":"tests.test_ops","name":"test_fine_2","file":null}],"ci_seed":null,"earlier":null,"first_seed":0,"trials":5000,"budget_seconds":120.0,"labels":[]}',0,NULL,0,'done',NULL,NULL,NULL,NULL,0,0,'','{"tested_commit":"45dcef23288a4217697d3a7cd927af53a5cf03d4","rerun":null,"investigation":{"test":"tests/test_ops.py::test_sum","cause":"tolerance","headline":"tolerance at work","explanation":"Because.","flaky":true,"rerun":{"test":"tests/test_ops.py::test_sum","first_seed":0,"requested":1000,"trials":1000,"failures":10,"skipped":0,"seconds":2.0,"failing_seeds":[0,1,2,3,4,5,6,7,8,9],"groups":[{"diagnosis":{"kind":"tolerance","facts":{"max_abs":0.00012207,"max_rel":1.1e-7,"rtol":0.0,"atol":0.0001,"mismatched":1,"total":64,"seed":null,"sizes":null,"dtype":null,"device":null,"file":"tests/test_ops.py","line":12,"allowed_error":null},"signature":"1740fa211e57","error":"AssertionError: Not equal to tolerance rtol=0, atol=0.0001","fault":null,"error_size":{"relative":1.1e-7,"dtype":null,"near_zero":false,"integers":false},"lineage":null},"count":10,"seeds":[0,1,2,3,4,5,6,7,8,9],"text":"AssertionError:\nNot equal to tolerance rtol=0, atol=0.0001\n\nMismatched elements: 1 / 64 (1.56%)\nMax absolute difference among violations: 0.00012207\nMax relative difference among violations: 1.1e-07\n\ntests/test_ops.py:12: AssertionError"}],"warnings":[],"pinned":false,"unpinned":false,"drawn_once":false,"module_origins":{},"versions":{},"skip_reason":null,"error":null,"replay_options":[],"trial_seconds":0.0,"carried_over":false,"speed_hint":null,"has_pins":false,"overlaid":[],"seeded_by_date":false,"retried_by":null,"isolated":false,"leaks":[],"cached_draws":false,"child_failures":0},"unpinned_rerun":null,"experiments":[{"name":"float64","changed":"ran in float64","finding":"Cured.","before":{"failures":10,"trials":10},"after":{"failures":0,"trials":10},"share_explained":1.0}],"margins":{"title":"Error over bound","labels":["0.3-1","1-3"],"counts":[990,10],"first_failing_bin":1},"ulps":null,"fix":{"kind":"relative_tolerance","title":"relative tolerance","advice":"Scale the bound.","patch":"+ rtol=1e-6","proven":true,"proof":["It held."]},"distances":null,"faults":[]},"node_id":"tests/test_ops.py::test_sum","flakes":[{"diagnosis":{"kind":"tolerance","facts":{"max_abs":0.00012207,"max_rel":1.1e-7,"rtol":0.0,"atol":0.0001,"mismatched":1,"total":64,"seed":null,"sizes":null,"dtype":null,"device":null,"file":"tests/test_ops.py","line":12,"allowed_error":null},"signature":"1740fa211e57","error":"AssertionError: Not equal to tolerance rtol=0, atol=0.0001","fault":null,"error_size":{"relative":1.1e-7,"dtype":null,"near_zero":false,"integers":false},"lineage":null},"cause":"tolerance: absolute bound","count":{"failures":10,"trials":1000},"largest":{"absolute":0.0002},"sized":10}],"code_from_commit":true,"foreign_modules":{},"devices":[],"problem":null,"detail":"","log":""}',1.79854291349936485288e+09,1.79854291349936485288e+09,1.79854291349936485288e+09,'quarantine','Opened #4',NULL,0,0.0);
CREATE TABLE posts (
    repository_id INTEGER NOT NULL,
    key TEXT NOT NULL,
    github_id INTEGER, -- null while a creation may or may not have been saved
    digest TEXT NOT NULL,
    posted_at REAL NOT NULL,
    PRIMARY KEY (repository_id, key)
);
INSERT INTO "posts" VALUES(1000,'pull/1',1009,'c5bde81b2c4d7379279bc92b4cfeb973b10c97a6180f925a86215fe457a464c6',1.79821809865387105941e+09);
INSERT INTO "posts" VALUES(1000,'check/1/45dcef23288a4217697d3a7cd927af53a5cf03d4',1010,'10d6a488d2d49a06737037e59d70cb2cb7c96f9412fb5abe863bfc0a1c4f1da6',1.79821809867846941948e+09);
INSERT INTO "posts" VALUES(1000,'check/1/45dcef23288a4217697d3a7cd927af53a5cf03d4/254ba72e060692a0f3019750c247365fb1274a2b138edf939237b5f29ad6a7ad',1010,'d32b31390ea699de89ccc00e8a6400e76abec62634a400a4b4b8adaf178d9816',1.79821809792267632479e+09);
INSERT INTO "posts" VALUES(1000,'suggestion/1/4f0a2d618220e800',NULL,'45dcef23288a4217697d3a7cd927af53a5cf03d4',1.79821809871960306163e+09);
INSERT INTO "posts" VALUES(1000,'reply/1011',1014,'978a0ffb48aa882b30b49162eb7ffe42d90c216da292e6a1bace76dd4dca4340',1.79821809891145443921e+09);
CREATE TABLE proposals (
    repository_id INTEGER NOT NULL,
    number INTEGER NOT NULL, -- of the pull request that the bot opened
    test TEXT NOT NULL,
    purpose TEXT NOT NULL,
    job_id INTEGER NOT NULL, -- whose result it holds
    digest TEXT NOT NULL, -- of its change
    state TEXT NOT NULL,
    created_at REAL NOT NULL,
    PRIMARY KEY (repository_id, number, test)
);
INSERT INTO "proposals" VALUES(1000,3,'tests.test_ops::test_sum','fix',5,'0000000000000000000000000000000000000000000000000000000000000000','open',1.79854291349672698978e+09);
INSERT INTO "proposals" VALUES(1000,4,'tests.test_ops::test_sum','quarantine',6,'0000000000000000000000000000000000000000000000000000000000000000','open',1.79854291350167083737e+09);
CREATE TABLE pulls (
    repository_id INTEGER NOT NULL,
    number INTEGER NOT NULL,
    head_sha TEXT NOT NULL,
    base_sha TEXT NOT NULL,
    base_ref TEXT NOT NULL,
    fork INTEGER NOT NULL,
    open INTEGER NOT NULL,
    push_heard_at REAL NOT NULL DEFAULT 0,
    PRIMARY KEY (repository_id, number)
);
INSERT INTO "pulls" VALUES(1000,1,'45dcef23288a4217697d3a7cd927af53a5cf03d4','c47ebd946ad12de0321cacc2f8c554db988613b1','main',0,1,0.0);
CREATE TABLE repositories (
    id INTEGER PRIMARY KEY,
    full_name TEXT NOT NULL COLLATE NOCASE,
    installation_id INTEGER NOT NULL,
    clone_url TEXT NOT NULL,
    default_branch TEXT NOT NULL,
    private INTEGER NOT NULL,
    installed INTEGER NOT NULL DEFAULT 1,
    settings TEXT NOT NULL DEFAULT '{}', -- JSON: the last valid RepositorySettings
    settings_error TEXT,
    added_at REAL NOT NULL
, quarantine TEXT NOT NULL DEFAULT '[]', quarantine_error TEXT);
INSERT INTO "repositories" VALUES(1000,'acme/kernels',1001,'https://github.example.org/acme/kernels.git','main',0,1,'{"build":"make","budget":{"trials":5000}}',NULL,1.79821809765619230266e+09,'[{"test":"tests/test_ops.py::test_sum","kind":"tolerance","signature":"1740fa211e57","cause":"tolerance: absolute bound","rate":0.01,"expires":"2027-01-28","largest":{"absolute":0.0002},"lineage":null}]',NULL);
CREATE TABLE runners (
    name TEXT PRIMARY KEY,
    offer TEXT NOT NULL, -- JSON: Offer
    seen_at REAL NOT NULL
);
INSERT INTO "runners" VALUES('gpu-1','{"labels":[],"devices":[{"index":0,"name":"GPU","memory_bytes":1,"compute_capability":"8.0","selector":"","versions":{},"fault":null}],"blocked":null}',1.79821809764239811898e+09);
CREATE TABLE runs (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    repository_id INTEGER NOT NULL,
    external_id TEXT NOT NULL,
    attempt INTEGER NOT NULL,
    workflow TEXT NOT NULL,
    title TEXT NOT NULL,
    pull INTEGER,
    sha TEXT NOT NULL,
    merge_sha TEXT,
    passed INTEGER NOT NULL,
    created_at REAL NOT NULL,
    finished_at REAL NOT NULL,
    seconds REAL NOT NULL,
    url TEXT,
    build TEXT,
    failed_jobs TEXT NOT NULL DEFAULT '[]', -- JSON
    machines TEXT NOT NULL DEFAULT '', -- where CI ran the failed jobs
    notes TEXT NOT NULL DEFAULT '[]', -- JSON
    properties TEXT NOT NULL DEFAULT '{}', -- JSON
    broken_environment INTEGER NOT NULL DEFAULT 0, reading TEXT NOT NULL DEFAULT 'whole', unlisted INTEGER NOT NULL DEFAULT 0,
    UNIQUE (repository_id, external_id, attempt)
);
INSERT INTO "runs" VALUES(1,1000,'1006',1,'.github/workflows/CI.yml/pull_request','CI',1,'45dcef23288a4217697d3a7cd927af53a5cf03d4',NULL,0,1798196499.0,1798196559.0,60.0,'https://github.example.org/acme/kernels/actions/runs/1006',NULL,'["test"]','test-host','[]','{}',0,'whole',0);
CREATE TABLE sightings (
    id INTEGER PRIMARY KEY,
    run_id INTEGER NOT NULL REFERENCES runs (id) ON DELETE CASCADE,
    repository_id INTEGER NOT NULL,
    pull INTEGER,
    seen_at REAL NOT NULL,
    test TEXT NOT NULL,
    outcome TEXT NOT NULL,
    kind TEXT,
    signature TEXT,
    numeric INTEGER NOT NULL,
    detail TEXT NOT NULL -- JSON: Failure, or RetriedPass
);
INSERT INTO "sightings" VALUES(1,1,1000,1,1798196559.0,'tests.test_ops::test_sum','failed','tolerance','1740fa211e57',1,'{"case":{"classname":"tests.test_ops","name":"test_sum"},"diagnosis":{"kind":"tolerance","facts":{"max_abs":0.00012207,"max_rel":1.1e-7,"rtol":0.0,"atol":0.0001,"mismatched":1,"total":64,"file":"tests/test_ops.py","line":12},"signature":"1740fa211e57","error":"AssertionError: Not equal to tolerance rtol=0, atol=0.0001","error_size":{"relative":1.1e-7}},"source":"junit/junit.xml","text":"AssertionError:\nNot equal to tolerance rtol=0, atol=0.0001\n\nMismatched elements: 1 / 64 (1.56%)\nMax absolute difference among violations: 0.00012207\nMax relative difference among violations: 1.1e-07\n\ntests/test_ops.py:12: AssertionError","preceded_by":[{"classname":"tests.test_ops","name":"test_fine_0"},{"classname":"tests.test_ops","name":"test_fine_1"},{"classname":"tests.test_ops","name":"test_fine_2"}]}');
INSERT INTO "sightings" VALUES(2,1,1000,1,1798196559.0,'tests.test_ops::test_retried','retried','shape_mismatch','78926d778a38',1,'{"case":{"classname":"tests.test_ops","name":"test_retried","file":null},"source":"junit/junit.xml","failed_attempts":1,"diagnosis":{"kind":"shape_mismatch","facts":{"max_abs":null,"max_rel":null,"rtol":null,"atol":null,"mismatched":null,"total":null,"seed":null,"sizes":[[461],[460]],"dtype":null,"device":null,"file":null,"line":null,"allowed_error":null},"signature":"78926d778a38","error":"RuntimeError: The size of tensor a (461) must match the size of tensor b (460) at dimension 0","fault":null,"error_size":null,"lineage":null}}');
CREATE TABLE tasks (
    id INTEGER PRIMARY KEY,
    duty TEXT NOT NULL,
    repository_id INTEGER NOT NULL, -- 0 for the service's own
    key TEXT NOT NULL,
    payload TEXT NOT NULL, -- JSON
    state TEXT NOT NULL DEFAULT 'queued',
    revision INTEGER NOT NULL DEFAULT 0,
    attempts INTEGER NOT NULL DEFAULT 0,
    error TEXT,
    queued_at REAL NOT NULL,
    due_at REAL NOT NULL,
    UNIQUE (duty, repository_id, key)
);
INSERT INTO "tasks" VALUES(1,'triage_run',1000,'1006/1','{}','done',0,0,NULL,1.79821809765659499169e+09,1.79821809776023101802e+09);
INSERT INTO "tasks" VALUES(2,'publish_comment',1000,'1','{}','done',4,0,NULL,1.79821809863421654702e+09,1.79821809866279649732e+09);
INSERT INTO "tasks" VALUES(3,'look_up_context',1000,'1','{}','done',0,0,NULL,1.79821809775657534598e+09,1.79821809788307309155e+09);
INSERT INTO "tasks" VALUES(4,'publish_check',1000,'1','{}','done',4,0,NULL,1.79821809865613579755e+09,1.79821809868172025675e+09);
INSERT INTO "tasks" VALUES(5,'suggest_patch',1000,'1','{}','done',4,0,NULL,1.79821809865945196147e+09,1.79821809872717237478e+09);
INSERT INTO "tasks" VALUES(6,'follow_job',1000,'1','{}','done',0,0,NULL,1.79821809802440738673e+09,1.79821809805534076694e+09);
INSERT INTO "tasks" VALUES(7,'follow_job',1000,'2','{}','done',0,0,NULL,1.79821809850700902941e+09,1.79821809851822161669e+09);
INSERT INTO "tasks" VALUES(8,'follow_job',1000,'3','{}','done',0,0,NULL,1.79821809862520360949e+09,1.79821809863956022261e+09);
INSERT INTO "tasks" VALUES(9,'obey_command',1000,'1011','{}','done',0,0,NULL,1.7982180987375545501e+09,1.79821809879899954798e+09);
INSERT INTO "tasks" VALUES(10,'publish_reply',1000,'1011','{}','done',2,0,NULL,1.79821809886579036716e+09,1.79821809891407561297e+09);
INSERT INTO "tasks" VALUES(11,'triage_run',1000,'1015/1','{"repository": {"id": 1000, "full_name": "acme/kernels", "clone_url": "https://github.example.org/acme/kernels.git", "default_branch": "main", "private": false}, "installation": {"id": 1001}, "workflow_run": {"id": 1015, "run_attempt": 1, "workflow_id": null, "name": "GPU", "display_title": null, "path": ".github/workflows/GPU.yml", "event": "pull_request", "conclusion": "failure", "head_sha": "45dcef23288a4217697d3a7cd927af53a5cf03d4", "head_branch": "change-1", "head_repository": {"id": 1000, "full_name": "acme/kernels", "pushed_at": "2026-12-25T11:01:38Z"}, "pull_requests": [{"number": 1, "head": {"sha": "45dcef23288a4217697d3a7cd927af53a5cf03d4", "repo": {"id": 1000, "full_name": "acme/kernels", "pushed_at": "2026-12-25T11:01:38Z"}}, "base": {"sha": "c47ebd946ad12de0321cacc2f8c554db988613b1", "repo": {"id": 1000, "full_name": null, "pushed_at": null}}}], "html_url": "https://github.example.org/acme/kernels/actions/runs/1015", "created_at": "2026-12-25T11:02:43Z", "run_started_at": "2026-12-25T11:02:43Z", "updated_at": "2026-12-25T11:03:43Z"}}','queued',0,0,NULL,1.79821809892572236056e+09,1.79821809892572236056e+09);
CREATE TABLE tokens (
    scope TEXT NOT NULL,
    name TEXT NOT NULL,
    digest TEXT NOT NULL UNIQUE,
    created_at REAL NOT NULL,
    PRIMARY KEY (scope, name)
);
INSERT INTO "tokens" VALUES('runner','gpu-1','9fbec3ead5e8d4bc81afd8848eae7b213d778126b79192416eb5869d55bf17e9',1.79821809763336086266e+09);
CREATE TABLE tracking_issues (
    repository_id INTEGER NOT NULL,
    signature TEXT NOT NULL,
    test TEXT NOT NULL,
    number INTEGER NOT NULL,
    PRIMARY KEY (repository_id, signature, test)
);
INSERT INTO "tracking_issues" VALUES(1000,'1740fa211e57','tests.test_ops::test_sum',2);
CREATE TABLE uploads (
    id INTEGER PRIMARY KEY,
    repository_id INTEGER NOT NULL,
    key TEXT NOT NULL,
    name TEXT NOT NULL,
    content BLOB NOT NULL
);
CREATE UNIQUE INDEX "idx__sqlite_migrations_migration_set_name"
    ON "_sqlite_migrations" ("migration_set", "name");
CREATE INDEX runs_by_pull ON runs (repository_id, pull);
CREATE INDEX runs_by_commit ON runs (repository_id, sha, workflow);
CREATE INDEX runs_by_time ON runs (repository_id, finished_at);
CREATE INDEX sightings_by_run ON sightings (run_id, test, outcome, kind, numeric);
CREATE INDEX sightings_by_signature ON sightings (repository_id, signature, test, pull);
CREATE INDEX sightings_by_test ON sightings (repository_id, test, seen_at);
CREATE INDEX jobs_by_state ON jobs (state, urgent DESC, queued_at);
CREATE INDEX jobs_by_pull ON jobs (repository_id, pull, sha);
CREATE INDEX jobs_by_test ON jobs (repository_id, test);
CREATE INDEX tasks_by_due ON tasks (state, due_at);
CREATE INDEX uploads_by_key ON uploads (repository_id, key);
CREATE INDEX proposals_by_test ON proposals (repository_id, test)
;
CREATE INDEX jobs_by_finish ON jobs (repository_id, finished_at);
CREATE INDEX jobs_by_turn ON jobs (repository_id, leased_at)
;
DELETE FROM "sqlite_sequence";
INSERT INTO "sqlite_sequence" VALUES('runs',1);
INSERT INTO "sqlite_sequence" VALUES('jobs',6);
COMMIT;
