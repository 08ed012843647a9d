//! Real Chromium, driven over the DevTools protocol on a pipe.

use std::io::{BufRead, BufReader, Write};
use std::process::{Child, ChildStdout, Command, Stdio};

use base64::prelude::{BASE64_STANDARD, Engine as _};
use serde_json::{Value, json};

use crate::support::Image;

pub struct Browser {
    process: Child,
    replies: BufReader<ChildStdout>,
    session: Option<Value>,
    events: Vec<Value>,
    /// Holds the page and the profile. It is dropped last.
    scratch: Image,
}

impl Browser {
    pub fn open(page: &str) -> Self {
        let scratch = Image::new().file("report.html", page);
        // Chromium reads the protocol on descriptor 3 and answers on 4. As root it has no sandbox.
        let start =
            r#"[ "$(id -u)" = 0 ] && set -- "$@" --no-sandbox; exec chromium "$@" 3<&0 4>&1 1>&2"#;
        let mut process = Command::new("sh")
            .args(["-c", start, "sh", "--headless", "--remote-debugging-pipe", "--disable-gpu"])
            .args(["--no-first-run", "--disable-quic", "--disable-sync"])
            .args(["--disable-background-networking", "--disable-component-update"])
            .arg(format!("--user-data-dir={}", scratch.path("profile").display()))
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .stderr(Stdio::null())
            .spawn()
            .unwrap();
        let replies = BufReader::new(process.stdout.take().unwrap());
        let mut browser = Self { process, replies, session: None, events: Vec::new(), scratch };
        let target = browser.call("Target.createTarget", json!({"url": "about:blank"}));
        let attach = json!({"targetId": target["targetId"], "flatten": true});
        browser.session = Some(browser.call("Target.attachToTarget", attach)["sessionId"].take());
        for domain in ["Network", "Log", "Runtime"] {
            browser.call(&format!("{domain}.enable"), json!({}));
        }
        browser.load();
        browser
    }

    pub fn load(&mut self) {
        self.value("window.old = true");
        let url = format!("file://{}", self.scratch.path("report.html").display());
        self.call("Page.navigate", json!({"url": url}));
        self.wait_for("!window.old && document.readyState === 'complete'");
    }

    pub fn resize(&mut self, width: u32, height: u32) {
        let screen =
            json!({"width": width, "height": height, "deviceScaleFactor": 1, "mobile": false});
        self.call("Emulation.setDeviceMetricsOverride", screen);
    }

    /// What the reader sees of the first element that `selector` finds, on one line.
    #[track_caller]
    pub fn text(&mut self, selector: &str) -> String {
        let text = self.value(&format!("document.querySelector({}).innerText", json!(selector)));
        text.as_str().expect(selector).split_whitespace().collect::<Vec<_>>().join(" ")
    }

    /// How many of the elements that `selector` finds are shown.
    pub fn shown(&mut self, selector: &str) -> u64 {
        let all = format!("[...document.querySelectorAll({})]", json!(selector));
        self.value(&format!("{all}.filter(it => it.checkVisibility()).length")).as_u64().unwrap()
    }

    /// The text of the page as it is printed on A4.
    pub fn printed(&mut self) -> String {
        let pdf = self.call("Page.printToPDF", json!({"paperWidth": 8.27, "paperHeight": 11.69}));
        let path = self.scratch.path("report.pdf");
        std::fs::write(&path, BASE64_STANDARD.decode(pdf["data"].as_str().unwrap()).unwrap())
            .unwrap();
        let text = Command::new("pdftotext").arg(path).arg("-").output();
        let text = String::from_utf8(text.expect("pdftotext is on PATH").stdout).unwrap();
        text.split_whitespace().collect::<Vec<_>>().join(" ")
    }

    pub fn call(&mut self, method: &str, params: Value) -> Value {
        let mut request = json!({"id": 1, "method": method, "params": params});
        if let Some(session) = &self.session {
            request["sessionId"] = session.clone();
        }
        write!(self.process.stdin.as_ref().unwrap(), "{request}\0").unwrap();
        loop {
            let mut message = Vec::new();
            self.replies.read_until(0, &mut message).unwrap();
            assert_eq!(message.pop(), Some(0), "chromium is not on PATH, or has stopped");
            let mut message: Value = serde_json::from_slice(&message).unwrap();
            if message["id"] == 1 {
                assert!(message["error"].is_null(), "{method}: {message}");
                return message["result"].take();
            }
            self.events.push(message);
        }
    }

    pub fn value(&mut self, expression: &str) -> Value {
        let request = json!({"expression": expression, "returnByValue": true});
        self.call("Runtime.evaluate", request)["result"]["value"].take()
    }

    #[track_caller]
    pub fn wait_for(&mut self, condition: &str) {
        let holds = (0..600).any(|_| {
            std::thread::sleep(std::time::Duration::from_millis(50));
            self.value(condition) == true
        });
        assert!(holds, "{condition}");
    }

    pub fn press(&mut self, key: &str) {
        let (code, text) = match key {
            "Tab" => (9, ""),
            "Enter" => (13, "\r"),
            _ => (0, key),
        };
        for kind in ["keyDown", "keyUp"] {
            let event =
                json!({"type": kind, "key": key, "text": text, "windowsVirtualKeyCode": code});
            self.call("Input.dispatchKeyEvent", event);
        }
    }

    pub fn count(&self, method: &str) -> usize {
        self.events.iter().filter(|event| event["method"] == method).count()
    }
}

impl Drop for Browser {
    /// Chromium leaves when its pipe closes.
    fn drop(&mut self) {
        drop(self.process.stdin.take());
        let _ = self.process.wait();
    }
}
