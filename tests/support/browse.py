"""browse.py PAGE WIDTH light|dark STEP... drives headless Chromium over a pipe.

A step is `key:Tab`, `type:some text`, `shot:FILE.png`, or JavaScript, whose value is printed.
"""

import base64
import json
import os
import subprocess
import sys
import tempfile

KEY_CODES = {"Tab": 9, "Enter": 13, "Escape": 27}


class Browser:
    def __init__(self, profile):
        their_in, self.requests = os.pipe()
        self.answers, their_out = os.pipe()
        flags = ["--headless", "--disable-gpu", "--no-first-run", "--disable-background-networking",
                 "--disable-component-update", "--disable-sync", "--remote-debugging-pipe",
                 f"--user-data-dir={profile}", *(["--no-sandbox"] if os.geteuid() == 0 else [])]
        self.process = subprocess.Popen(
            ["bash", "-c", f'exec chromium "$@" 3<&{their_in} 4>&{their_out}', "chromium", *flags],
            pass_fds=(their_in, their_out), stderr=subprocess.DEVNULL)
        os.close(their_in)
        os.close(their_out)
        self.unread, self.count, self.session = b"", 0, {}

    def receive(self):
        while b"\0" not in self.unread:
            more = os.read(self.answers, 1 << 20)
            if not more:
                sys.exit("Chromium has stopped")
            self.unread += more
        message, self.unread = self.unread.split(b"\0", 1)
        return json.loads(message)

    def send(self, method, **params):
        self.count += 1
        request = {"id": self.count, "method": method, "params": params, **self.session}
        os.write(self.requests, json.dumps(request).encode() + b"\0")

    def call(self, method, **params):
        self.send(method, **params)
        while (answer := self.receive()).get("id") != self.count:
            pass
        if "error" in answer or "exceptionDetails" in answer["result"]:
            sys.exit(f"{method} {params}: {answer}")
        return answer["result"]

    def evaluate(self, script):
        return self.call("Runtime.evaluate", expression=script, awaitPromise=True)["result"].get("value")

    def open(self, page, width, scheme):
        target = self.call("Target.createTarget", url="about:blank")["targetId"]
        self.call("Browser.grantPermissions", permissions=["clipboardReadWrite", "clipboardSanitizedWrite"])
        self.session = {"sessionId": self.call("Target.attachToTarget", targetId=target, flatten=True)["sessionId"]}
        self.call("Emulation.setDeviceMetricsOverride", width=width, height=900, deviceScaleFactor=1, mobile=False)
        self.call("Emulation.setEmulatedMedia", features=[{"name": "prefers-color-scheme", "value": scheme}])
        self.call("Emulation.setFocusEmulationEnabled", enabled=True)
        self.call("Page.enable")
        self.send("Page.navigate", url="file://" + os.path.abspath(page))
        while self.receive().get("method") != "Page.loadEventFired":
            pass

    def take(self, step):
        kind, _, argument = step.partition(":")
        if kind == "key":
            key = {"key": argument, "windowsVirtualKeyCode": KEY_CODES[argument]}
            self.call("Input.dispatchKeyEvent", type="keyDown", text="\r" if argument == "Enter" else "", **key)
            self.call("Input.dispatchKeyEvent", type="keyUp", **key)
        elif kind == "type":
            self.call("Input.insertText", text=argument)
        elif kind == "shot":
            height = min(self.evaluate("document.documentElement.scrollHeight"), 6000)
            clip = {"x": 0, "y": 0, "width": self.evaluate("innerWidth"), "height": height, "scale": 1}
            picture = self.call("Page.captureScreenshot", clip=clip, captureBeyondViewport=True)
            with open(argument, "wb") as file:
                file.write(base64.b64decode(picture["data"]))
        elif (value := self.evaluate(step)) is not None:
            print(value if isinstance(value, str) else json.dumps(value))
        self.evaluate("new Promise((done) => requestAnimationFrame(() => setTimeout(done)))")


with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as folder:
    browser = Browser(folder)
    try:
        browser.open(sys.argv[1], int(sys.argv[2]), sys.argv[3])
        for each in sys.argv[4:]:
            browser.take(each)
    finally:
        browser.process.terminate()
        browser.process.wait()
