//! Turns a message's or a reasoning's deltas and whole text into events whose last run of deltas is that text.

use crate::event::Event;

pub struct Speech {
    delta: fn(String) -> Event,
    abandoned: Event,
    /// The item that is being streamed, and its text so far.
    streaming: Option<(String, String)>,
}

impl Speech {
    pub fn text() -> Self {
        let abandoned = Event::TextEnd { phase: None, abandoned: true };
        Self { delta: |text| Event::TextDelta { text }, abandoned, streaming: None }
    }

    pub fn thinking() -> Self {
        Self { delta: |thinking| Event::ThinkingDelta { thinking }, abandoned: Event::ThinkingEnd, streaming: None }
    }

    pub fn stream(&mut self, item_id: String, delta: String, out: &mut Vec<Event>) {
        if !delta.is_empty() {
            let streamed = self.take_streamed(&item_id, out);
            self.streaming = Some((item_id, streamed + &delta));
            out.push((self.delta)(delta));
        }
    }

    /// Sends the part that no delta brought: all of it on exec, or from a gateway that does not stream.
    pub fn complete(&mut self, item_id: &str, mut text: String, end: Event, out: &mut Vec<Event>) {
        let mut streamed = self.take_streamed(item_id, out);
        // Some gateways lose or repeat deltas. The finished text is what the model said.
        if !text.starts_with(&streamed) {
            out.push(self.abandoned.clone());
            streamed.clear();
        }
        if text.is_empty() {
            return;
        }
        text.drain(..streamed.len());
        if !text.is_empty() {
            out.push((self.delta)(text));
        }
        out.push(end);
    }

    /// Ends the item with the deltas that it has had, if it has had any.
    pub fn end_as_streamed(&mut self, item_id: &str, end: Event, out: &mut Vec<Event>) -> bool {
        let has_streamed = !self.take_streamed(item_id, out).is_empty();
        if has_streamed {
            out.push(end);
        }
        has_streamed
    }

    pub fn abandon(&mut self, out: &mut Vec<Event>) {
        if self.streaming.take().is_some() {
            out.push(self.abandoned.clone());
        }
    }

    fn take_streamed(&mut self, item_id: &str, out: &mut Vec<Event>) -> String {
        let streamed = self.streaming.take_if(|(current, _)| current == item_id);
        self.abandon(out);
        streamed.map(|(_, text)| text).unwrap_or_default()
    }
}
