//! The client against a peer on an in-memory stream.

use std::sync::Arc;

use parking_lot::Mutex;
use serde_json::{Value, json};
use tokio::io::{AsyncBufReadExt, BufReader, DuplexStream, Lines};

use super::{Client, Error, Handler, Receiver, Responder};
use crate::event::Failure;
use crate::process::WireLog;
use crate::protocol::request::{ListHooks, StartThread};

#[derive(Clone, Default)]
struct Recorder {
    heard: Arc<Mutex<Vec<String>>>,
    responders: Arc<Mutex<Vec<Responder>>>,
}

impl Handler for Recorder {
    fn notification(&self, _: &str, params: &str, _: &str) {
        self.heard.lock().push(params.to_owned());
    }

    fn request(&self, _: &str, _: &str, responder: Responder) {
        self.responders.lock().push(responder);
    }

    fn unreadable(&self, line: &str) {
        self.heard.lock().push(format!("unreadable: {line}"));
    }
}

struct Peer {
    receiver: Receiver<Recorder>,
    lines: Lines<BufReader<DuplexStream>>,
}

impl Peer {
    fn say(&mut self, text: &str) {
        for chunk in text.as_bytes().chunks(64 << 10).chain([&b"\n"[..]]) {
            self.receiver.push(chunk).unwrap();
        }
    }

    async fn hear(&mut self) -> Value {
        serde_json::from_str(&self.lines.next_line().await.unwrap().unwrap()).unwrap()
    }
}

fn connect() -> (Client, Recorder, Peer) {
    let (ours, theirs) = tokio::io::duplex(1024);
    let (client, recorder) = (Client::new(ours, WireLog::default()), Recorder::default());
    let receiver = Receiver::new(client.clone(), recorder.clone());
    (client, recorder, Peer { receiver, lines: BufReader::new(theirs).lines() })
}

#[tokio::test]
async fn replies_find_their_requests_in_any_order() {
    let (client, _, mut peer) = connect();
    let first = client.request(&ListHooks { cwds: Vec::new() });
    let second = client.request(&ListHooks { cwds: Vec::new() });
    assert_eq!(peer.hear().await, json!({ "id": 1, "method": "hooks/list", "params": { "cwds": [] } }));
    peer.say(r#"{"id":2,"error":{"code":1,"message":"No."}}"#);
    peer.say(r#"{"id":1,"result":{"data":[{"hooks":[]}]}}"#);
    assert_eq!(first.await.unwrap().data.len(), 1);
    assert_eq!(second.await.err(), Some(Error::Refused("No.".into())));
}

#[tokio::test]
async fn a_reply_is_acted_on_before_the_next_notification() {
    let (client, recorder, mut peer) = connect();
    let heard = recorder.heard.clone();
    drop(client.request_and(&StartThread::default(), move |opened| heard.lock().push(opened.thread.id)));
    peer.say(
        "{\"id\":1,\"result\":{\"thread\":{\"id\":\"t\"},\"modelProvider\":\"p\"}}\n{\"method\":\"m\",\"params\":1}",
    );
    assert_eq!(*recorder.heard.lock(), ["t", "1"]);
}

#[tokio::test]
async fn a_request_can_be_answered_later_and_a_dropped_one_is_refused() {
    let (_client, recorder, mut peer) = connect();
    peer.say(r#"{"id":"a","method":"ask"}"#);
    peer.say(r#"{"id":7,"method":"ask"}"#);
    recorder.responders.lock().pop().unwrap().answer(&"yes");
    recorder.responders.lock().clear();
    assert_eq!(peer.hear().await, json!({ "id": 7, "result": "yes" }));
    let refusal = peer.hear().await;
    assert_eq!((&refusal["id"], &refusal["error"]["code"]), (&json!("a"), &json!(-32601)));
}

#[tokio::test]
async fn the_end_fails_waiting_and_later_requests() {
    let (client, _, _peer) = connect();
    let (waiting, cause) = (client.request(&ListHooks { cwds: Vec::new() }), Failure::session("Gone."));
    client.end(&cause);
    assert_eq!(waiting.await.err(), Some(Error::Broken(cause.clone())));
    assert_eq!(client.request(&ListHooks { cwds: Vec::new() }).await.err(), Some(Error::Broken(cause)));
}

#[tokio::test]
async fn a_line_that_is_no_message_is_reported() {
    let (_client, recorder, mut peer) = connect();
    peer.say("oops\n{}");
    assert_eq!(*recorder.heard.lock(), ["unreadable: oops", "unreadable: {}"]);
}

#[tokio::test]
async fn an_overlong_string_is_cut_and_the_rest_of_its_message_is_kept() {
    let (_client, recorder, mut peer) = connect();
    let unit = format!(r#"{}\"\\\ud83d\ude00é\n"#, "x".repeat(10_000));
    peer.say(&format!(r#"{{"method":"m","params":["{}","after"]}}"#, unit.repeat(14_000)));
    peer.say(r#"{"method":"m","params":2}"#);
    let heard = recorder.heard.lock();
    let [cut, after]: [String; 2] = serde_json::from_str(&heard[0]).unwrap();
    assert!(cut.len() < 129 << 20 && cut.ends_with(" [cut at 128 MiB]"));
    assert_eq!((&after[..], &heard[1][..]), ("after", "2"));
}
