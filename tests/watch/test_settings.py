import json
import subprocess
import sys

import pytest

import veilcam
from veilcam.formats.watch import WATCH_FIELDS
from veilcam.formats.watch.reading import read_settings

SECRET = "hunter2"


def test_a_file_names_cameras_with_paths_beside_it_and_variables(
    covered_fall, hook, tmp_path, monkeypatch
):
    monkeypatch.setenv("HOOK", hook.url)
    (tmp_path / "clip.mp4").write_bytes(covered_fall.read_bytes())
    text = """
        log = "logs"
        ignore = [[0, 0.2, 1, 1]]
        [[camera]]
        name = "Küche"
        source = "clip.mp4"
        ignore = []
        [[camera]]
        name = "007"
        source = "clip.mp4"
        [webhook]
        url = "${HOOK}"
    """
    (tmp_path / "Home.TOML").write_bytes(text.replace("\n", "\r\n").encode("utf-8-sig"))
    events = list(veilcam.run_watch(tmp_path / "Home.TOML"))
    assert sorted((event.camera, event.label) for event in events) == [
        ("007", "presence"),
        ("Küche", "fall"),
        ("Küche", "presence"),
    ]
    [log] = (tmp_path / "logs").iterdir()
    logged = {json.loads(line)["id"] for line in log.read_text("utf-8").splitlines()}
    assert logged == {body["id"] for body in hook.of("start")} == {event.id for event in events}


CAMERA = '[[camera]]\nsource = "-"\n'


@pytest.mark.parametrize(
    ("text", "named"),
    [
        ("", "camera"),
        ("[[camera]\n", "not TOML"),
        ("camera = 3", "camera.0"),
        (CAMERA + "sorce = 1", "sorce"),
        (CAMERA + "ignore = [[0, 0, 320, 240]]", "from 0 to 1"),
        (CAMERA + "events.fall.threshold = 90", "events.fall.threshold"),
        (CAMERA + "events.fall.treshold = 0.9", "treshold"),
        (CAMERA + "no_movement_minutes = nan", "no_movement_minutes"),
        (CAMERA * 2, "2 cameras are called 'camera'"),
        (CAMERA + '[page]\nhost = "0.0.0.0"', "needs a token"),
        (CAMERA + f'[page]\ntoken = "{SECRET}"', "16 characters"),
        (CAMERA + '[webhook]\nurl = "${NO_SUCH_HOOK}"', "no variable NO_SUCH_HOOK"),
        (CAMERA + f'[webhook]\nurl = "localhost/{SECRET}"', "http://HOST"),
        (CAMERA + f'[webhook]\nurl = "http://localhost"\nheaders.Key = "{SECRET}\\n"', "ASCII"),
        (CAMERA + f'[mqtt]\nurl = "mqtt://ann:{SECRET}/x@localhost"', "percent-encoded"),
        (CAMERA + '[mqtt]\nurl = "mqtts://localhost"\nca_file = "none.pem"', "none.pem"),
        (CAMERA + '[mqtt]\nurl = "mqtt://localhost"\nca_file = "home.toml"', "mqtts://"),
        (f'[camera]\nsource = "rtps://ann:{SECRET}@localhost"', "rtsp://"),
        (f'[camera]\nsource = "ann:{SECRET}@localhost/1"', "no such file"),
        ('[camera]\nsource = "-"\nmodel = "."', "holds no model"),
        (CAMERA, "single-pixel"),
    ],
)
def test_a_fault_is_named_and_no_secret_is(cli, tmp_path, text, named):
    (tmp_path / "home.toml").write_text(text)
    status, out, err = cli("watch", tmp_path / "home.toml")
    assert (status, out) == (2, "")
    assert named in err and SECRET not in err


@pytest.mark.parametrize(
    ("options", "named"),
    [
        (["--threshold", "0.9"], "EVENT=VALUE"),
        (["--threshold", "fell=0.9"], "Use fall, fight, presence"),
        (["--enable", "fight", "--disable", "fight"], "both name fight"),
        (["--ignore", "0,0,1"], "left, top, right and bottom"),
        (["--simulate", "single-pixel:patterns=64,size=16"], "Simulate film:layers=10"),
    ],
)
def test_bad_options_are_refused(cli, covered_fall, options, named):
    status, _, err = cli("watch", covered_fall, *options)
    assert status == 2 and named in err


@pytest.mark.parametrize(
    "sources",
    [[f"127.0.0.1:1/video?user=ann&pwd={SECRET}"], ["-", f"rtsp://ann:{SECRET}@127.0.0.1:1"]],
)
def test_a_mistyped_command_shows_no_password(cli, sources):
    status, _, err = cli("watch", *sources)
    assert status == 2 and SECRET not in err


def test_a_source_keeps_a_name_of_its_own_whatever_its_password():
    def name(password, channel):
        source = f"rtsp://ann:{password}@127.0.0.1:1/live?channel={channel}&pwd={password}"
        return read_settings(source, {}).name

    assert name("old-word", 1) == name("old-word", 1) == name("new-word", 1) != name("old-word", 2)


def test_an_unusable_proxy_is_named(cli, hook, monkeypatch):
    monkeypatch.setenv("ALL_PROXY", "socks://127.0.0.1:1")
    monkeypatch.delenv("all_proxy", raising=False)
    status, _, err = cli("watch", "-", "--webhook", hook.url, "--test-alert")
    assert status == 2 and "proxy" in err


def test_flags_change_the_files_tables_key_by_key(cli, tmp_path, monkeypatch):
    def stop(settings):
        raise SystemExit(settings)

    monkeypatch.setattr("veilcam.watch.send_test", stop)
    (tmp_path / "home.toml").write_text(
        'scores = true\nevents.fall.min_s = 2\npage.token = "a-token-that-is-long"\n'
        f'mqtt = {{ url = "mqtt://127.0.0.1:1", username = "ann" }}\n{CAMERA}frozen_s = 7'
    )
    flags = "--mqtt mqtt://127.0.0.1:2 --port 0 --threshold fall=0.9 --no-movement 3 --no-scores"
    flags += " --ignore 0,0.5,0.4,1 --ignore 0,0,1,0.5 --webhook http://127.0.0.1:1/a --keep-days 2"
    flags += " --enable fight --disable presence"
    settings, *_ = cli("watch", tmp_path / "home.toml", *flags.split(), "--test-alert")
    [camera], [webhook] = settings.camera, settings.webhook
    assert (settings.mqtt.address, settings.mqtt.username) == (("127.0.0.1", 2), "ann")
    assert (settings.page.port, settings.page.token) == (0, "a-token-that-is-long")
    assert (settings.scores, settings.keep_days, webhook.url) == (False, 2, "http://127.0.0.1:1/a")
    assert (camera.events["fall"].threshold, camera.events["fall"].min_s) == (0.9, 2)
    assert (camera.events["fight"].enabled, camera.events["presence"].enabled) == (True, False)
    assert (camera.no_movement_minutes, camera.frozen_s) == (3, 7)
    assert camera.ignore == ((0, 0.5, 0.4, 1), (0, 0, 1, 0.5))


@pytest.mark.parametrize("function", ["run_watch", "set_up_watch", "send_test_alert"])
def test_every_setting_is_described_in_python(function):
    documented = " ".join(getattr(veilcam, function).__doc__.split())
    for name, field in WATCH_FIELDS.items():
        assert f" {name}: {field.description[:20]}" in documented


def test_help_describes_the_settings_without_loading_what_watch_runs_on():
    command = [sys.executable, "-X", "importtime", "-m", "veilcam", "watch", "--help"]
    done = subprocess.run(command, capture_output=True, text=True, check=True)
    assert WATCH_FIELDS["frozen_s"].description in " ".join(done.stdout.split())
    imported = {line.rpartition("|")[2].strip() for line in done.stderr.splitlines()}
    assert "typer" in imported and imported.isdisjoint({"onnxruntime", "cv2", "av", "torch"})
