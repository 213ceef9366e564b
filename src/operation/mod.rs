//! What the supervisor needs of anything that Codex does for it, on either wire.

mod ids;

use std::pin::Pin;
use std::time::Duration;

pub use ids::{CallIds, Ids};

use crate::event::{Credential, Event, Failure, Review, Spending, Usage};

/// Work that Codex has been given.
pub trait Operation: Send {
    /// Waits for more of the work, and gives its ending once there is one. Cancel-safe.
    fn read(&mut self, progress: &mut Progress) -> impl Future<Output = Option<Ending>> + Send;

    fn activity(&self) -> Activity;

    /// The landmark with which this wire will tell that it has reached a call that the host was asked about.
    /// None if it never will.
    fn landmark_of(&self, origin: &Origin) -> Option<Landmark>;

    fn can_steer(&self) -> bool {
        false
    }

    /// Adds input, and sends it at once, so that steers keep their order. Only called if it `can_steer`.
    fn steer(&self, _text: String) -> Pin<Box<dyn Future<Output = Ending> + Send>> {
        Box::pin(async { Err(Failure::session("This turn cannot be steered. Use a server.")) })
    }

    /// Ends whatever the work started, and gives its last events.
    /// `ending` is None when the host cut it short, and may gain detail.
    fn finish(
        self,
        ending: Option<&mut Ending>,
        grace: Duration,
        progress: &mut Progress,
    ) -> impl Future<Output = Summary> + Send;
}

pub type Ending = Result<(), Failure>;

/// Steers a turn that a tool has ended. Codex reads a steer after a reply's last call and before its next request,
/// and completes the turn when our hook refuses it, with these same words.
pub const END_OF_TURN: &str = "A tool of the host has ended this turn.";

/// What one read brought.
#[derive(Default)]
pub struct Progress {
    pub events: Vec<Event>,
    pub landmarks: Vec<Landmark>,
    /// The model requests that Codex has counted since the last read.
    pub replies: Vec<Reply>,
    /// Whether the work went on without an event, as when a model writes a long call.
    pub has_advanced: bool,
}

pub struct Reply {
    pub model: Option<String>,
    pub usage: Usage,
    /// False for a sub-agent's.
    pub is_own: bool,
    /// It was cut and is tried again, so its usage is a guess.
    pub is_cut: bool,
}

/// The replies that began, and that Codex has no count of.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Uncounted {
    pub replies: u32,
    /// A guess at the thread's latest, if that is one of them.
    pub latest: Option<Usage>,
}

/// A call reaches the host by HTTP, and the text before it by a pipe. So it is shown when the pipe has come to this.
#[derive(Debug, PartialEq)]
pub struct Landmark(pub String);

/// Where a call that reached the host comes from, as far as Codex says.
#[derive(Debug, Default)]
pub struct Origin {
    pub thread_id: Option<String>,
    pub call_id: Option<String>,
    /// The host's tool. None for an action that the guard has blocked.
    pub tool: Option<String>,
}

/// What Codex is waiting for.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub enum Activity {
    /// The model has been asked, and has not begun to answer.
    #[default]
    AwaitingModel,
    Receiving,
    /// The model's calls are running. A command that it has left in the background does not count.
    Acting,
}

/// What the work came to.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Summary {
    pub usage: Usage,
    pub spending: Spending,
    pub context_tokens: Option<u64>,
    /// Whether the last message is the model's answer, and not a note on the way to it.
    pub is_answered: bool,
    pub has_asked_model: bool,
    pub uncounted: Uncounted,
    pub review: Option<Review>,
    /// The kind of login that Codex had, whether or not the provider takes it.
    pub login: Option<Credential>,
}
