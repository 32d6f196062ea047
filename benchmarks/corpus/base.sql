-- The tables that the files of the public corpus take for granted, each with a few rows.
CREATE TABLE schema_migrations (version text PRIMARY KEY, applied_at timestamptz);

CREATE TABLE users (
    id bigint PRIMARY KEY, email text NOT NULL, legacy_token text, api_v1_token text, api_v1_secret text,
    signup_source text, experiment_bucket text
);
INSERT INTO users SELECT i, 'u' || i || '@example.com', 't' || i, 'k' || i, 's' || i, 'web', NULL FROM generate_series(1, 3) i;

CREATE TABLE customers (id bigint PRIMARY KEY, company_name varchar(100));
INSERT INTO customers SELECT i, 'Company ' || i FROM generate_series(1, 3) i;

CREATE TYPE order_status AS ENUM ('pending', 'paid');
CREATE TABLE orders (
    id bigint PRIMARY KEY, user_id bigint REFERENCES users, customer_id bigint, amount integer NOT NULL,
    country_code text, refunded_at timestamptz, created_at timestamptz
);
INSERT INTO orders SELECT i, i, i, 10 * i, 'DE', NULL, '2025-01-01' FROM generate_series(1, 3) i;
CREATE FUNCTION lookup_region(code text) RETURNS text LANGUAGE sql IMMUTABLE AS $$ SELECT 'emea' $$;

CREATE TABLE invoices (id bigint PRIMARY KEY, subtotal_cents bigint NOT NULL, tax_cents bigint NOT NULL);
INSERT INTO invoices SELECT i, 100 * i, 19 * i FROM generate_series(1, 3) i;

CREATE TABLE payments (id integer PRIMARY KEY, order_id integer NOT NULL);
CREATE INDEX idx_payments_order ON payments (order_id);
INSERT INTO payments SELECT i, i FROM generate_series(1, 3) i;

CREATE TABLE documents (id bigint PRIMARY KEY, is_deleted boolean NOT NULL, updated_at timestamptz NOT NULL);
INSERT INTO documents SELECT i, i = 1, '2025-01-01' FROM generate_series(1, 3) i;

CREATE TABLE projects (id bigint PRIMARY KEY, name text NOT NULL);
INSERT INTO projects SELECT i, 'Project ' || i FROM generate_series(1, 3) i;

CREATE TABLE sessions (id bigint PRIMARY KEY);
CREATE TABLE session_pages (id bigint PRIMARY KEY, session_id bigint NOT NULL REFERENCES sessions);
INSERT INTO sessions SELECT generate_series(1, 3);
INSERT INTO session_pages SELECT id, id FROM sessions;

CREATE TABLE legacy_sessions AS SELECT id FROM sessions;
CREATE TABLE legacy_api_keys AS SELECT id FROM sessions;
CREATE TABLE webhook_endpoints (id bigint PRIMARY KEY);
INSERT INTO webhook_endpoints SELECT generate_series(1, 3);

CREATE TABLE country_codes (alpha2 text PRIMARY KEY, alpha3 text NOT NULL);
INSERT INTO country_codes VALUES ('DE', 'DEU'), ('FR', 'FRA'), ('JP', 'JPN');
CREATE TABLE tenant_settings (id bigint PRIMARY KEY, notification_channel text);
INSERT INTO tenant_settings VALUES (1, NULL), (2, 'sms'), (3, NULL);
