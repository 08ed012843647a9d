//! The report in real Chromium, driven over the DevTools protocol on a pipe.

use std::io::{BufRead, BufReader, Write};
use std::process::{Child, ChildStdout, Command, Stdio};

use serde_json::{Value, json};

use super::{report, running};
use crate::support::Image;
use crate::support::rollout::Rollout;

struct Browser {
    process: Child,
    replies: BufReader<ChildStdout>,
    session: Option<Value>,
    events: Vec<Value>,
}

impl Browser {
    fn open(scratch: &Image, url: &str) -> Self {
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
        let mut browser = Self { process, replies, session: None, events: Vec::new() };
        let target = browser.call("Target.createTarget", json!({"url": "about:blank"}));
        let attach = json!({"targetId": target["targetId"], "flatten": true});
        browser.session = Some(browser.call("Target.attachToTarget", attach)["sessionId"].take());
        for domain in ["Network", "Log", "Runtime"] {
            browser.call(&format!("{domain}.enable"), json!({}));
        }
        browser.call("Page.navigate", json!({"url": url}));
        browser.wait_for("location.protocol === 'file:' && document.readyState === 'complete'");
        browser
    }

    fn call(&mut self, method: &str, params: Value) -> Value {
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

    fn value(&mut self, expression: &str) -> Value {
        let request = json!({"expression": expression, "returnByValue": true});
        self.call("Runtime.evaluate", request)["result"]["value"].take()
    }

    #[track_caller]
    fn wait_for(&mut self, condition: &str) {
        let holds = (0..600).any(|_| {
            std::thread::sleep(std::time::Duration::from_millis(50));
            self.value(condition) == true
        });
        assert!(holds, "{condition}");
    }

    fn press(&mut self, key: &str) {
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

    fn count(&self, method: &str) -> usize {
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

#[test]
#[ignore = "needs chromium on PATH"]
fn in_chromium_the_report_is_inert_offline_printable_and_works_by_keyboard() {
    let markup = "</pre><script>document.title = 'taken'</script><img src=x>";
    let risky = running(&["git reset --hard", &format!("git push -f \"{markup}\"")]).reply(markup);
    let quiet = Rollout::legacy(2).turn("Prune the trees.").reply("Only the quince is left.");
    let page = report::page(&Image::new().rollout(&risky).rollout(&quiet), &[]);
    let scratch = Image::new().file("report.html", page);
    let mut browser =
        Browser::open(&scratch, &format!("file://{}", scratch.path("report.html").display()));
    let shown = |selector: &str| {
        format!(
            "[...document.querySelectorAll('{selector}')].filter(it => it.checkVisibility()).length"
        )
    };

    assert_eq!(browser.value("document.scripts.length + document.images.length"), 1);
    assert_eq!(browser.value("getComputedStyle(document.querySelector('nav')).position"), "sticky");

    let reached = (0..30).any(|_| {
        browser.press("Tab");
        browser.value("document.activeElement.hash?.startsWith('#place-')") == true
    });
    assert!(reached);
    browser.press("Enter");
    browser.wait_for("document.activeElement.matches('.transcript[open] li')");
    assert!(browser.value("document.activeElement.innerText").as_str().unwrap().contains(markup));
    let top = browser.value("document.activeElement.getBoundingClientRect().top / innerHeight");
    assert!((0.0..1.0).contains(&top.as_f64().unwrap()), "{top}");

    assert_eq!(browser.value(&shown("tr[data-session]")), 2);
    "/QUINCE".chars().for_each(|key| browser.press(&key.to_string()));
    browser.wait_for("document.querySelector('output').value === '1 of 2'");
    assert_eq!(browser.value(&shown("tr[data-session]")), 1);

    let findings = shown(".rule pre");
    assert_eq!(browser.value(&findings), 1);
    browser.value(&format!("addEventListener('beforeprint', () => window.printed = {findings})"));
    assert!(browser.call("Page.printToPDF", json!({}))["data"].is_string());
    assert_eq!(browser.value("printed"), 2);

    assert_eq!(browser.count("Network.requestWillBeSent"), 1);
    assert_eq!(browser.count("Log.entryAdded") + browser.count("Runtime.exceptionThrown"), 0);

    // Had some markup got in, the policy would still not run it.
    browser
        .value("document.body.appendChild(document.createElement('script')).text = 'ran = true'");
    assert_eq!(browser.value("typeof ran"), "undefined");
}
