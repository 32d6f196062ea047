"""No report shows a secret, and ordinary values stay readable."""

import pytest

from harness.checks.secrecy import names_a_secret, shown, without_secret_keys

SECRET_NAMES = """pwd pass pass_hash db_pass PASSWD userPassword otp_seed totpSeed OTPSeed mfa_secret key key2 apiKey APIKEY
    signing_key salt session_id sessionid PHPSESSID sentry_dsn recovery_codes backupCodes pin token X-Api-Key"""
ORDINARY_NAMES = """passenger compass compassWidth monkey sort_key foreignKey keyword keyboard passed pass_rate bypass
    boarding_pass secretary basalt footprint shipping author country_code seed session_count hash id"""


@pytest.mark.parametrize("name", SECRET_NAMES.split())
def test_a_column_or_member_with_a_secret_name_is_hidden(name):
    assert shown("opal", name) == shown(7, name) == "***"
    assert "opal" not in shown(f'{{"a":{{"{name}":["opal"]}}}}', "settings")
    assert names_a_secret(f'SELECT id, u."{name}" FROM u')


@pytest.mark.parametrize("name", ORDINARY_NAMES.split())
def test_an_ordinary_column_or_member_is_shown(name):
    assert shown("opal", name) == "'opal'"
    assert "opal" in shown(f'{{"{name}": "opal"}}', "settings")
    assert not names_a_secret(f"SELECT api, {name} FROM access WHERE code = 1")


@pytest.mark.parametrize(
    ("query", "is_secret"),
    [
        ("SELECT t.value FROM tags t WHERE t.key = 'theme'", False),
        ("SELECT value FROM tags WHERE `key` NOT IN ('theme', 'font')", False),
        ("SELECT t.value FROM tags t WHERE t.key = 'smtp.password'", True),
        ("SELECT t.key FROM login t WHERE t.key <> ''", True),
        ("SELECT id FROM login WHERE api_key = 'x'", True),
    ],
)
def test_picking_a_setting_by_its_key_names_no_secret(query, is_secret):
    assert names_a_secret(query) == is_secret


@pytest.mark.parametrize(
    "value",
    [
        '{"theme": "dark", "api_key": "opal' + "x" * 90 + '"}',
        '{"theme": "dark", "api_key": "opal',
        r'"{\"pwd\": \"opal\"}"',
        '[{"name": "password", "value": "opal"}]',
        b'{"token": "opal"}',
        "host=db password=opal",
        "/hook?access_token=opal",
        "$2b$12$opal",
        "pbkdf2_sha256$600000$opal$x",
        "redis://:opal" + "x" * 90 + "@cache",
        '{"db": "mysql://app:opal@db/shop"}',
    ],
)
def test_a_secret_within_a_value_is_hidden_whatever_the_column(value):
    assert "opal" not in shown(value, "notes")
    assert "***" in shown(value, "notes")


@pytest.mark.parametrize(
    "error", ["DETAIL:  Key (id, {})=(1, opal) already exists.", "Duplicate entry 'opal' for key 'u.{}'"]
)
def test_a_secret_key_is_cut_from_an_error_and_an_ordinary_one_stays(error):
    assert "opal" not in without_secret_keys(error.format("token"))
    assert without_secret_keys(error.format("passenger")) == error.format("passenger")


def test_no_output_of_a_run_holds_a_secret(lab):
    lab.suite(
        "sqlite",
        """
        CREATE TABLE login (token text PRIMARY KEY, pwd text, otpSeed text, "key" text, prefs text, note text, passenger text);
        INSERT INTO login VALUES ('opal1', 'opal2', 'opal3', 'opal4', '{"smtp":{"api_key":"opal5"}}', '$2b$12$opal6', 'Amundsen'),
          ('opal7', 'opal8', NULL, NULL, NULL, 'amqp://app:opal9@queue', 'Nansen');
        """,
        """
        DELETE FROM login WHERE otpSeed IS NULL;
        UPDATE login SET pwd = 'x', otpSeed = 'x', "key" = 'x', prefs = 'x', note = 'x', passenger = 'x';
        """,
    )
    result = lab.cli("run", "--out", "out")
    reports = [path.read_text() for path in (lab.folder / "out").rglob("*") if path.is_file()]
    assert result.returncode == 1
    assert "Amundsen" in result.stdout
    assert any("Amundsen" in report for report in reports)
    assert [text for text in (result.stdout, result.stderr, *reports) if "opal" in text] == []
