"""Headless Chromium, driven over its debugging pipe, which opens no port."""

import base64
import json
import os
import shutil
import subprocess
from contextlib import contextmanager

CHROMIUM = next(filter(None, map(shutil.which, ("chromium", "chromium-browser", "google-chrome"))), None)

_FLAGS = (
    "--headless --disable-gpu --disable-quic --no-first-run --disable-background-networking "
    "--disable-component-update --disable-sync --hide-scrollbars --remote-debugging-pipe"
)


class Browser:
    def __init__(self, process):
        self._process, self._unread, self._count, self._session = process, b"", 0, {}
        self.events = []
        target = self.send("Target.createTarget", url="about:blank")
        self._session = self.send("Target.attachToTarget", **target, flatten=True)
        for domain in ("Page", "Runtime", "Network", "Log"):
            self.send(f"{domain}.enable")
        self.send(
            "Emulation.setDeviceMetricsOverride", width=1040, height=900, deviceScaleFactor=1, mobile=False
        )

    def _receive(self):
        while b"\0" not in self._unread:
            more = self._process.stdout.read1(1 << 20)
            assert more, "Chromium has ended"
            self._unread += more
        message, _, self._unread = self._unread.partition(b"\0")
        self.events.append(json.loads(message))
        return self.events[-1]

    def send(self, method, **params):
        self._count += 1
        message = {"id": self._count, "method": method, "params": params, **self._session}
        self._process.stdin.write(json.dumps(message).encode() + b"\0")
        self._process.stdin.flush()
        while (answer := self._receive()).get("id") != self._count:
            pass
        assert "error" not in answer, answer
        return answer["result"]

    def _seen(self, method):
        return [event["params"] for event in self.events if event.get("method") == method]

    def evaluate(self, script):
        answer = self.send("Runtime.evaluate", expression=script, awaitPromise=True, returnByValue=True)
        assert "exceptionDetails" not in answer, answer
        return answer["result"].get("value")

    def open(self, path):
        """Load a page, and wait until its charts are drawn."""
        self.events.clear()
        self.send("Page.navigate", url=path.resolve().as_uri())
        while not self._seen("Page.loadEventFired"):
            self._receive()
        self.evaluate("window.chartsDrawn")

    def download(self, script, folder):
        """The file that a script makes the page save."""
        self.send(
            "Browser.setDownloadBehavior", behavior="allow", downloadPath=str(folder), eventsEnabled=True
        )
        start = len(self._seen("Browser.downloadProgress"))
        self.evaluate(script)
        while all(each["state"] == "inProgress" for each in self._seen("Browser.downloadProgress")[start:]):
            self._receive()
        return folder / self._seen("Browser.downloadWillBegin")[-1]["suggestedFilename"]

    def screenshot(self, top, height, scale=1):
        clip = {"x": 0, "y": top, "width": 1040, "height": height, "scale": scale}
        return base64.b64decode(
            self.send("Page.captureScreenshot", clip=clip, captureBeyondViewport=True)["data"]
        )

    @property
    def errors(self):
        logged = [each["entry"] for each in self._seen("Log.entryAdded") if each["entry"]["level"] == "error"]
        printed = [each for each in self._seen("Runtime.consoleAPICalled") if each["type"] == "error"]
        return [*self._seen("Runtime.exceptionThrown"), *logged, *printed]

    @property
    def requests(self):
        urls = (each["request"]["url"] for each in self._seen("Network.requestWillBeSent"))
        return [url for url in urls if not url.startswith(("data:", "blob:"))]


@contextmanager
def chromium(profile):
    flags = [*_FLAGS.split(), f"--user-data-dir={profile}", *["--no-sandbox"] * (os.geteuid() == 0)]
    # Chromium reads commands from descriptor 3, and answers on 4.
    command = ["sh", "-c", 'exec "$@" 3<&0 4>&1 >/dev/null 2>&1', "sh", CHROMIUM, *flags]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as process:
        try:
            yield Browser(process)
        finally:
            process.terminate()
