//! Drains a child's stderr, lets its owner take out what it wants, and keeps the last of the rest.

use tokio::sync::{mpsc, oneshot, watch};

use super::Output;

const TAIL: usize = 16 << 10;

/// Gets the next bytes, or none at the end, and adds to the tail those that it does not take.
pub type Filter = Box<dyn FnMut(Option<&[u8]>, &mut Vec<u8>) + Send>;

enum Order {
    Filter(Filter),
    CatchUp(oneshot::Sender<()>),
}

pub struct Stderr {
    orders: mpsc::UnboundedSender<Order>,
    tail: watch::Receiver<Option<String>>,
}

impl Stderr {
    pub(super) fn drain(mut output: Output) -> Self {
        let (orders, mut ordered) = mpsc::unbounded_channel();
        let (report, tail) = watch::channel(None);
        tokio::spawn(async move {
            let mut tail = Tail { filter: None, kept: Vec::new(), is_cut: false };
            loop {
                tokio::select! {
                    biased;
                    Some(order) = ordered.recv() => match order {
                        Order::Filter(filter) => tail.filter = Some(filter),
                        Order::CatchUp(_done) => while let Some(bytes) = output.read_now() {
                            tail.push(Some(bytes));
                        },
                    },
                    bytes = output.read() => {
                        tail.push(bytes);
                        if bytes.is_none() {
                            break;
                        }
                    }
                }
            }
            report.send_replace(Some(tail.into_text()));
        });
        Self { orders, tail }
    }

    pub fn filter(&self, filter: Filter) {
        let _ = self.orders.send(Order::Filter(filter));
    }

    /// Returns once the filter has had all that the child has written so far.
    pub async fn catch_up(&self) {
        let (done, caught_up) = oneshot::channel();
        let _ = self.orders.send(Order::CatchUp(done));
        let _ = caught_up.await;
    }

    /// Waits for the end of the pipe.
    pub(super) async fn tail(&self) -> String {
        let mut tail = self.tail.clone();
        let ended = tail.wait_for(Option::is_some).await;
        ended.ok().and_then(|tail| tail.clone()).unwrap_or_default()
    }
}

struct Tail {
    filter: Option<Filter>,
    kept: Vec<u8>,
    is_cut: bool,
}

impl Tail {
    fn push(&mut self, bytes: Option<&[u8]>) {
        match &mut self.filter {
            Some(filter) => filter(bytes, &mut self.kept),
            None => self.kept.extend_from_slice(bytes.unwrap_or_default()),
        }
        self.is_cut |= self.kept.len() > TAIL;
        self.kept.drain(..self.kept.len().saturating_sub(TAIL));
    }

    fn into_text(self) -> String {
        // The word at the cut may be half of a secret, which redaction would not recognise.
        let first_space = self.kept.iter().position(u8::is_ascii_whitespace);
        let start = if self.is_cut { first_space.unwrap_or(TAIL / 2) } else { 0 };
        String::from_utf8_lossy(&self.kept[start..]).into_owned()
    }
}
