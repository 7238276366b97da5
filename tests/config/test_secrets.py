import pytest

from hogd.config.stream import StreamConfig

CAMERA = "streams:\n  door:\n    source: rtsp://camera.example/live\n    username: me\n"
PASSWORD = "Zq9@ #%41/:'\"${X}"


def password_of(config):
    assert (
        "Zq9" not in f"{config} {config!r} {config.model_dump_json()} {config.streams['door'].shown_source}"
    )
    return config.streams["door"].password.get_secret_value()


def test_a_variable_is_taken_as_it_is(load, monkeypatch):
    monkeypatch.setenv("DOOR", PASSWORD)
    assert password_of(load(CAMERA + "    password: ${DOOR}")) == PASSWORD


@pytest.mark.parametrize(
    ("typed", "meant"),
    [
        ("Zq9@#%/: x", None),
        ("Zq9@#%/:x y", "Zq9@#%/:x y"),
        ("'@Zq9 #a: b'", "@Zq9 #a: b"),
        ("Zq9$$a$b  # a comment", "Zq9$$a$b"),
        ("Zq9$${a}", "Zq9${a}"),
        ("${UNSET:-Zq9}", "Zq9"),
    ],
)
def test_a_password_in_the_file_is_read_whole_or_refused(load, refuse, typed, meant):
    if meant:
        assert password_of(load(f"{CAMERA}    password: {typed}")) == meant
    else:
        assert "quotes" in refuse(f"{CAMERA}    password: {typed}")


@pytest.mark.parametrize(
    "typed",
    ["@Zq9", "%Zq9", "#Zq9", "*Zq9", "&Zq9", "!Zq9", "[Zq9]", "{Zq9}", "|Zq9", "'Zq9", "a #Zq9", '"\\Zq9"'],
)
def test_a_password_that_yaml_would_misread_asks_for_quotes(refuse, typed):
    message = refuse(f"{CAMERA}    password: {typed}\n")
    assert "quotes" in message
    assert message.startswith("5:") or "line 5" in message


@pytest.mark.parametrize(
    "line",
    [
        "pasword: Zq9",
        "password:Zq9",
        "password:Zq9: a",
        "password=Zq9: a",
        "min_height: ${DOOR}",
        "transport: ${DOOR}",
    ],
)
def test_a_misplaced_password_is_not_shown(refuse, monkeypatch, line):
    monkeypatch.setenv("DOOR", "Zq9")
    assert refuse(f"{CAMERA}    {line}\n")


def test_unset_and_empty_variables(refuse, monkeypatch):
    monkeypatch.setenv("DOOR_PASSWORD", "")
    assert refuse(CAMERA + "    password: ${DOOR_PASSWROD}") == (
        "5: streams.door.password: the environment variable DOOR_PASSWROD is not set; "
        "did you mean DOOR_PASSWORD?"
    )
    assert "password: is empty" in refuse(CAMERA + "    password: ${DOOR_PASSWORD}")
    assert "token: is empty" in refuse(CAMERA + "web:\n  token: ${DOOR_PASSWORD}")


@pytest.mark.parametrize(("start", "ending"), [("", ""), ("", "\n"), ("\ufeff", "\r\n")])
def test_a_systemd_credential(load, tmp_path, monkeypatch, start, ending):
    monkeypatch.setenv("CREDENTIALS_DIRECTORY", str(tmp_path))
    (tmp_path / "door").write_bytes(f"{start}{PASSWORD}{ending}".encode())
    before = load(CAMERA + "    password_file: ${CREDENTIALS_DIRECTORY}/door")
    assert password_of(before) == PASSWORD
    (tmp_path / "door").write_text("changed")
    assert load(CAMERA + "    password_file: door") != before


def test_faults_of_secret_files(refuse, tmp_path, monkeypatch):
    monkeypatch.delenv("CREDENTIALS_DIRECTORY", raising=False)
    assert "LoadCredential" in refuse(CAMERA + "    password_file: ${CREDENTIALS_DIRECTORY}/door")
    assert refuse(CAMERA + "    password_file: door").startswith("5: streams.door.password_file: cannot read")
    (tmp_path / "door").write_text("\n")
    assert "is empty" in refuse(CAMERA + "    password_file: door")
    assert "not both" in refuse(CAMERA + "    password_file: door\n    password: Zq9")


@pytest.mark.parametrize(
    ("url", "address", "username", "password"),
    [
        ("rtsp://me:Zq9%40%20%23%25%2F%3A@h:554/a", "rtsp://h:554/a", "me", "Zq9@ #%/:"),
        ("rtsp://me:Zq9@:x@h/a", "rtsp://h/a", "me", "Zq9@:x"),
        ("rtsp://me:Zq9#/ ?%@[::1]/a", "rtsp://[::1]/a", "me", "Zq9#/ ?%"),
        ("http://me@h/a@2x.jpg", "http://h/a@2x.jpg", "me", None),
        ("http://h/a?mail=a@b", "http://h/a?mail=a@b", None, None),
    ],
)
def test_credentials_are_split_off_a_url(url, address, username, password):
    stream = StreamConfig(source=url)
    assert (stream.source, stream.username) == (address, username)
    assert (stream.password and stream.password.get_secret_value()) == password


@pytest.mark.parametrize(
    ("url", "words"),
    [
        ("rtsp://me:a@Zq9/b@h/live", "cannot tell where"),
        ("rtsp://me:123/Zq9@h/live", "cannot tell where"),
        ("rtsp://me:Zq9/live", "no valid host"),
        ("rtsp://me:Zq9@h:99999/", "no valid host"),
        ("rtsp://me:Zq9@[:::]/", "no valid host"),
        ("rtsp://h/live\n      password:Zq9", "has a space"),
        ("rstp://me:Zq9@h/", "not supported"),
        ("rtsp:/me:Zq9@h/", "neither a file nor a URL"),
        ("“rtsp://h/Zq9”", "neither a file nor a URL"),
        ("10.0.0.2/live?password=Zq9", "neither a file nor a URL"),
        ("me:Zq9@h/live", "neither a file nor a URL"),
        ("rtsp://other:Zq9@h/", "the URL has a username"),
    ],
)
def test_a_faulty_url_is_not_quoted(refuse, url, words):
    assert words in refuse(f"streams:\n  door:\n    source: {url}\n    username: me\n")


@pytest.mark.parametrize(
    ("url", "shown"),
    [
        ("rtsp://me:Zq9@h:554/a/1", "rtsp://h:554/a/1"),
        ("http://h/video.cgi?user=me&pwd=Zq9", "http://h/video.cgi?..."),
        ("rtsp://h/user=me_password=Zq9_channel=1.sdp", "rtsp://h/..."),
        ("rtsps://h:7441/${KEY}", "rtsps://h:7441/..."),
    ],
)
def test_the_shown_source_has_no_secret(load, monkeypatch, url, shown):
    monkeypatch.setenv("KEY", "Zq9")
    config = load(f"streams:\n  door:\n    source: {url}")
    assert config.streams["door"].shown_source == shown
    assert "Zq9" not in repr(config)


@pytest.mark.parametrize("variable", ["${door-Zq9}", "${ Zq9 }", "${Zq9:?required}", "${}"])
def test_a_mistyped_variable_is_not_taken_for_the_password(refuse, variable):
    assert "password: write a variable as ${NAME}" in refuse(CAMERA + f"    password: {variable}")
