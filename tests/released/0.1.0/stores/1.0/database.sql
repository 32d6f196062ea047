-- SQLite dump, written by upgrade-harness
PRAGMA foreign_keys = OFF;
PRAGMA ignore_check_constraints = ON;
BEGIN TRANSACTION;
CREATE TABLE customer (id integer PRIMARY KEY, org_id integer, name varchar(40), email varchar(60), fax varchar(20), FOREIGN KEY (org_id) REFERENCES org (id));
INSERT INTO "customer" VALUES(1,1,'Customer one','tv30pigq30j2otzfnuhi@example.invalid','01');
INSERT INTO "customer" VALUES(2,NULL,'Customer two','x1xbwz89thb76dxrk0ld@example.invalid',NULL);
CREATE TABLE invoice (id integer PRIMARY KEY, org_id integer NOT NULL, customer_id integer, total integer, state varchar(10));
INSERT INTO "invoice" VALUES(1,1,1,5,'paid');
INSERT INTO "invoice" VALUES(2,2,2,7,'open');
INSERT INTO "invoice" VALUES(3,1,1,0,'void');
CREATE TABLE org (id integer PRIMARY KEY, name varchar(40) NOT NULL);
INSERT INTO "org" VALUES(1,'North');
INSERT INTO "org" VALUES(2,'South');
COMMIT;
-- SQLite dump complete
