//! Turns a message's or a reasoning's deltas and whole text into events that say each byte once.

use crate::event::Event;

pub struct Speech {
    delta: fn(String) -> Event,
    abandoned: Event,
    /// The item that is being streamed, and how many bytes of it have been.
    streaming: Option<(String, usize)>,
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
            self.streaming = Some((item_id, streamed + delta.len()));
            out.push((self.delta)(delta));
        }
    }

    /// Sends the part that no delta brought: all of it on exec, or from a gateway that does not stream.
    pub fn complete(&mut self, item_id: String, mut text: String, end: Event, out: &mut Vec<Event>) {
        let streamed = self.take_streamed(&item_id, out);
        if streamed == 0 && text.is_empty() {
            return;
        }
        text.drain(..text.ceil_char_boundary(streamed.min(text.len())));
        out.extend((!text.is_empty()).then(|| (self.delta)(text)));
        out.push(end);
    }

    pub fn abandon(&mut self, out: &mut Vec<Event>) {
        out.extend(self.streaming.take().map(|_| self.abandoned.clone()));
    }

    fn take_streamed(&mut self, item_id: &str, out: &mut Vec<Event>) -> usize {
        let streamed = self.streaming.take_if(|(current, _)| current == item_id);
        self.abandon(out);
        streamed.map_or(0, |(_, bytes)| bytes)
    }
}
