//! Drives headless Chromium over its debugging pipe, with real key presses and clicks.
//!
//! `CHROMIUM` names the program, if it is not `chromium`. Pages and screenshots are left in
//! `target/tmp/pages`.

use std::io::{BufRead, BufReader, Write};
use std::path::{Path, PathBuf};
use std::process::{Child, ChildStdout, Command, Stdio};

use base64::prelude::{BASE64_STANDARD, Engine as _};
use itertools::Itertools;
use serde_json::{Value, json};

/// Chromium reads commands from descriptor 3, and needs its sandbox off to start as root.
const LAUNCH: &str = r#"
    [ "$(id -u)" = 0 ] && set -- "$@" --no-sandbox
    exec "${CHROMIUM:-chromium}" --headless --remote-debugging-pipe --disable-gpu --disable-quic \
        --no-first-run --disable-background-networking --disable-component-update --disable-sync \
        "$@" 3<&0 4>&1 </dev/null >/dev/null 2>&1"#;

/// A projector, and a telephone.
pub const SCREENS: [(u32, u32); 2] = [(1280, 720), (390, 844)];

pub struct Chromium {
    process: Child,
    replies: BufReader<ChildStdout>,
    session: Option<Value>,
    events: Vec<Value>,
    folder: PathBuf,
    _profile: tempfile::TempDir,
}

impl Chromium {
    /// Opens `html` from a file called `name`.
    pub fn open(name: &str, html: &str) -> Self {
        let folder = Path::new(env!("CARGO_TARGET_TMPDIR")).join("pages");
        std::fs::create_dir_all(&folder).unwrap();
        let profile = tempfile::tempdir().unwrap();
        let mut process = Command::new("sh")
            .args(["-c", LAUNCH, "sh", &format!("--user-data-dir={}", profile.path().display())])
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .spawn()
            .unwrap();
        let replies = BufReader::new(process.stdout.take().unwrap());
        let mut this =
            Self { process, replies, session: None, events: Vec::new(), folder, _profile: profile };

        let tab =
            this.call("Target.createTarget", json!({"url": "about:blank"}))["targetId"].take();
        let attach = json!({"targetId": tab, "flatten": true});
        this.session = Some(this.call("Target.attachToTarget", attach)["sessionId"].take());
        for domain in ["Page", "Runtime", "Network", "Log"] {
            this.call(&format!("{domain}.enable"), json!({}));
        }
        this.resize(SCREENS[0]);
        this.visit(name, html);
        this
    }

    /// Goes on to another page. The last must have been quiet.
    pub fn visit(&mut self, name: &str, html: &str) {
        let page = self.folder.join(format!("{name}.html"));
        std::fs::write(&page, html).unwrap();
        self.load("Page.navigate", json!({"url": format!("file://{}", page.display())}));
    }

    pub fn reload(&mut self) {
        self.load("Page.reload", json!({}));
    }

    fn load(&mut self, method: &str, params: Value) {
        if self.count("Network.requestWillBeSent") > 0 {
            self.assert_quiet();
        }
        self.events.clear();
        self.call(method, params);
        while self.count("Page.loadEventFired") == 0 {
            let event = self.receive();
            self.events.push(event);
        }
    }

    fn receive(&mut self) -> Value {
        let mut message = Vec::new();
        self.replies.read_until(0, &mut message).unwrap();
        message.pop().expect("Chromium has stopped or is not installed. CHROMIUM can name it");
        serde_json::from_slice(&message).unwrap()
    }

    fn call(&mut self, method: &str, params: Value) -> Value {
        let mut command = json!({"id": 1, "method": method, "params": params});
        if let Some(session) = &self.session {
            command["sessionId"] = session.clone();
        }
        // If Chromium has gone, `receive` says so.
        let _ = write!(self.process.stdin.as_mut().unwrap(), "{command}\0");
        loop {
            let mut message = self.receive();
            assert!(message["error"].is_null(), "{method}: {message}");
            if message["id"] == 1 {
                return message["result"].take();
            }
            self.events.push(message);
        }
    }

    fn count(&self, event: &str) -> usize {
        self.events.iter().filter(|seen| seen["method"] == event).count()
    }

    pub fn eval(&mut self, script: &str) -> Value {
        let mut reply = self.call(
            "Runtime.evaluate",
            json!({"expression": script, "returnByValue": true, "awaitPromise": true}),
        );
        assert!(reply["exceptionDetails"].is_null(), "{script}: {reply}");
        reply["result"]["value"].take()
    }

    /// The text of each element that matches.
    pub fn texts(&mut self, selector: &str) -> Vec<String> {
        let all = format!("[...document.querySelectorAll({selector:?})].map(e => e.textContent)");
        serde_json::from_value(self.eval(&all)).unwrap()
    }

    pub fn text(&mut self, selector: &str) -> String {
        self.texts(selector).join("\n")
    }

    pub fn press(&mut self, key: &str) {
        for kind in ["keyDown", "keyUp"] {
            self.call("Input.dispatchKeyEvent", json!({"type": kind, "key": key}));
        }
    }

    pub fn click(&mut self, selector: &str) {
        self.click_times(selector, 1);
    }

    /// Clicks in quick succession, without moving the pointer.
    pub fn click_times(&mut self, selector: &str, times: u32) {
        let centre = self.eval(&format!(
            "{{ const target = document.querySelector({selector:?});
                target.scrollIntoView({{block: 'nearest'}});
                const box = target.getBoundingClientRect();
                [box.x + box.width / 2, box.y + box.height / 2] }}"
        ));
        for (nth, kind) in (1..=times).cartesian_product(["mousePressed", "mouseReleased"]) {
            let (x, y) = (&centre[0], &centre[1]);
            let event = json!({"type": kind, "x": x, "y": y, "button": "left", "clickCount": nth});
            self.call("Input.dispatchMouseEvent", event);
        }
    }

    pub fn resize(&mut self, (width, height): (u32, u32)) {
        let size =
            json!({"width": width, "height": height, "deviceScaleFactor": 1, "mobile": false});
        self.call("Emulation.setDeviceMetricsOverride", size);
        // The page hears of it before its next frame.
        self.eval("new Promise(requestAnimationFrame)");
    }

    /// Whether the whole of an element is on the screen, with nothing over it.
    pub fn shows(&mut self, selector: &str) -> bool {
        let is_shown = self.eval(&format!(
            "{{ const target = document.querySelector({selector:?});
                const {{ x, width, top, bottom }} = target.getBoundingClientRect();
                [top + 2, bottom - 2].every(y => target.contains(document.elementFromPoint(x + width / 2, y))) }}"
        ));
        is_shown == true
    }

    /// No text is small, dim, cut off or split inside a word, in the light scheme or the dark.
    pub fn assert_legible(&mut self, name: &str) {
        self.screenshot(name);
        for scheme in ["dark", "light"] {
            let features = json!([{"name": "prefers-color-scheme", "value": scheme}]);
            self.call("Emulation.setEmulatedMedia", json!({"features": features}));
            assert_eq!(self.eval(include_str!("legibility.js")), json!([]), "{name}, {scheme}");
        }
    }

    pub fn screenshot(&mut self, name: &str) {
        let shot = self.call("Page.captureScreenshot", json!({}));
        let png = BASE64_STANDARD.decode(shot["data"].as_str().unwrap()).unwrap();
        std::fs::write(self.folder.join(format!("{name}.png")), png).unwrap();
    }

    /// The page has thrown nothing, logged nothing, and fetched nothing but itself.
    pub fn assert_quiet(&mut self) {
        self.eval("0");
        let noise = ["Runtime.exceptionThrown", "Log.entryAdded"].map(|event| self.count(event));
        let requests = self.count("Network.requestWillBeSent");
        assert_eq!((noise, requests), ([0, 0], 1), "{:#?}", self.events);
    }
}

/// Waiting closes the pipe, at which Chromium exits.
impl Drop for Chromium {
    fn drop(&mut self) {
        let _ = self.process.wait();
    }
}
