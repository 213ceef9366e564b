//! Puts Codex's requests to a person, through the host's `onApproval` and `onQuestion`.

pub mod approval;
pub mod question;

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::sync::Arc;

use approval::{ApprovalRequest, Subject};
use parking_lot::Mutex;
use question::{Form, Question, QuestionRequest};
use serde::Serialize;
use serde_json::{Map, Value};
use tokio::sync::oneshot;

use super::{Channel, Host, Message};
use crate::event::{Event, ToolCall, ToolResult};
use crate::executor::{FileSystem, examine};
use crate::operation::{CallIds, Origin};
use crate::plan::Plan;
use crate::process::off_thread;
use crate::protocol::asked::{
    Answer, AsideQuestion, Asked, AskedQuestion, Chosen, Decision, Elicitation, Permissions, Persistence, Scope,
};
use crate::protocol::item::Change;
use crate::translate::asked::{
    PERMISSIONS_TOOL, QUESTIONS_TOOL, permissions_call, permissions_result, questions_call, questions_result,
};

/// The running call that a request is about, as far as the wire has shown one.
#[derive(Default)]
pub struct Concerned {
    pub tool_call_id: Option<String>,
    pub changes: Vec<Change>,
}

/// The person of one thread.
pub struct Attendant {
    host: Arc<dyn Host>,
    /// The folders that have been made writable for as long as the thread is open.
    granted: Mutex<Vec<PathBuf>>,
}

/// The person of one turn.
pub struct Person {
    attendant: Arc<Attendant>,
    plan: Arc<Plan>,
    pub channel: Channel,
    /// The folders that have been made writable for this turn. Locked while a grant is decided.
    granted: tokio::sync::Mutex<Vec<PathBuf>>,
}

impl Attendant {
    pub fn new(host: Arc<dyn Host>) -> Arc<Self> {
        Arc::new(Self { host, granted: Mutex::default() })
    }

    pub fn for_turn(self: Arc<Self>, plan: Arc<Plan>, channel: Channel) -> Person {
        Person { attendant: self, plan, channel, granted: Default::default() }
    }
}

impl Person {
    /// None means that the request is declined. Dropping the future fires the handler's signal.
    pub async fn ask(&self, asked: Asked, concerned: Concerned) -> Option<Answer> {
        let _busy = self.channel.busy();
        let tool_call_id = concerned.tool_call_id.unwrap_or_else(ToolCall::unique_id);
        let ids = self.channel.ids.of_call(Some(asked.thread_id()), tool_call_id);
        let (subject, reason) = match asked {
            Asked::Questions { questions, .. } => return self.ask_for_model(ids, questions).await,
            Asked::Elicitation(asked) if asked.is_tool_approval() => return self.approve_tool(ids, asked).await,
            Asked::Elicitation(asked) => return self.ask_for_server(ids, Form(asked)).await,
            Asked::Permissions { permissions, reason, .. } => return self.grant(ids, permissions, reason).await,
            // A person is never asked to approve what cannot be shown.
            Asked::Patch { .. } if concerned.changes.is_empty() => return None,
            Asked::Patch { reason, .. } => (Subject::patch(concerned.changes), reason),
            Asked::Command { network_approval_context: Some(context), .. } => {
                let subject = Subject::Permissions { network: true, read: Vec::new(), write: Vec::new() };
                let reason = Some(format!("A command wants to reach {}.", context.host));
                return Some(Answer::Decision { decision: self.approve(ids, subject, reason).await? });
            }
            Asked::Command { command, cwd, reason, .. } => {
                (Subject::command(command?, cwd.unwrap_or_else(|| self.plan.cwd.clone())), reason)
            }
        };
        if !self.plan.approvals.may_leave_sandbox() {
            return None;
        }
        Some(Answer::Decision { decision: self.approve(ids, subject, reason).await? })
    }

    /// Gives the answers as a message for the model, which has not waited for them.
    pub async fn ask_aside(&self, thread_id: &str, asked: &[AsideQuestion]) -> Option<String> {
        let ids = self.channel.ids.of_call(Some(thread_id), ToolCall::unique_id());
        let questions = asked.iter().enumerate().map(|(index, asked)| Question::aside(index, asked)).collect();
        let answers = self.question(&QuestionRequest { ids, questions, mcp: None }).await?;
        let answered = asked.iter().enumerate().filter_map(|(index, asked)| {
            Some(format!("> {}\n{}", asked.title, answers.get(&index.to_string())?.answers.join(", ")))
        });
        Some(answered.collect::<Vec<_>>().join("\n\n")).filter(|message| !message.is_empty())
    }

    /// None unless it is accepted.
    async fn approve(&self, ids: CallIds, subject: Subject, reason: Option<String>) -> Option<Decision> {
        if !self.plan.approvals.are_asked {
            return None;
        }
        self.show(Vec::new()).await?;
        let request = self.redacted(&ApprovalRequest { ids, subject, reason });
        let returned = self.attendant.host.approve(self.channel.caller, &request).await;
        let wrong = |_| "it must return 'accept', 'acceptForSession' or 'decline'".to_owned();
        let decision = returned.and_then(|returned| serde_json::from_value(returned).map_err(wrong));
        self.or_warn("onApproval", decision).await.filter(|decision| *decision != Decision::Decline)
    }

    async fn approve_tool(&self, ids: CallIds, asked: Elicitation) -> Option<Answer> {
        // With full access and nobody to approve, Codex itself would not have asked.
        let decision = if !self.plan.approvals.are_asked && self.plan.has_full_access() {
            Decision::Accept
        } else {
            let tool = asked.meta["tool_name"].as_str().unwrap_or_default().to_owned();
            let subject = Subject::Tool { server: asked.server_name, tool, input: asked.meta["tool_params"].clone() };
            self.approve(ids, subject, Some(asked.message)).await?
        };
        let meta = (decision == Decision::AcceptForSession).then_some(Persistence { persist: Scope::Session });
        Some(Answer::Form { action: Decision::Accept, content: Some(Map::new()), meta })
    }

    async fn grant(&self, ids: CallIds, permissions: Permissions, reason: Option<String>) -> Option<Answer> {
        let id = ids.tool_call_id.clone();
        self.show(permissions_call(reason.as_deref(), &permissions).events(&id).into()).await?;

        let mut for_turn = self.granted.lock().await;
        let write = permissions.file_system.clone().and_then(|files| files.write).unwrap_or_default();
        let granted = [&self.attendant.granted.lock()[..], &for_turn, &write].concat();
        let (plan, wanted) = (self.plan.clone(), permissions.clone());
        let weigh =
            move || examine(plan.executor().map(Arc::as_ref), |disk| objection_to(&wanted, &plan, disk, &granted));
        if let Some(objection) = off_thread(weigh).await.ok()?.unwrap_or_else(|failure| Some(failure.message)) {
            self.conclude(id, PERMISSIONS_TOOL, ToolResult::error(format!("Declined unasked: {objection}.")));
            return None;
        }
        let decision = self.approve(ids, Subject::permissions(&permissions), reason).await;
        self.conclude(id, PERMISSIONS_TOOL, permissions_result(decision.is_some()));
        let scope = if decision? == Decision::AcceptForSession {
            self.attendant.granted.lock().extend(write);
            Scope::Session
        } else {
            for_turn.extend(write);
            Scope::Turn
        };
        Some(Answer::Grant { permissions, scope })
    }

    async fn ask_for_model(&self, ids: CallIds, questions: Vec<AskedQuestion>) -> Option<Answer> {
        let (id, has_secret) = (ids.tool_call_id.clone(), questions.iter().any(|question| question.is_secret));
        self.show(questions_call(&questions).events(&id).into()).await?;
        let request = QuestionRequest { ids, questions: questions.into_iter().map(Into::into).collect(), mcp: None };
        let answers = self.question(&request).await.unwrap_or_default();
        self.conclude(id, QUESTIONS_TOOL, questions_result(has_secret, &answers));
        Some(Answer::Answers { answers })
    }

    async fn ask_for_server(&self, ids: CallIds, form: Form) -> Option<Answer> {
        // The other modes are for OpenAI's own apps.
        if !["form", "url"].contains(&form.0.mode.as_str()) {
            return None;
        }
        let answers = self.question(&form.request(ids)).await?;
        let content = self.or_warn("onQuestion", form.fill(&answers)).await??;
        Some(Answer::Form { action: Decision::Accept, content: Some(content), meta: None })
    }

    async fn question(&self, request: &QuestionRequest) -> Option<BTreeMap<String, Chosen>> {
        if !self.plan.approvals.are_questions_asked {
            return None;
        }
        self.show(Vec::new()).await?;
        let returned = self.attendant.host.answer(self.channel.caller, &self.redacted(request)).await;
        self.or_warn("onQuestion", returned.and_then(question::answers)).await
    }

    fn redacted(&self, request: &impl Serialize) -> Value {
        let mut request = serde_json::to_value(request).unwrap_or_default();
        self.plan.redactor.value(&mut request);
        request
    }

    /// Returns once these events, and all before them, are in the log and on their way to the host.
    async fn show(&self, events: Vec<Event>) -> Option<()> {
        let (shown, is_shown) = oneshot::channel();
        self.channel.send(Message::Call { origin: Origin::default(), events, shown: Some(shown) });
        is_shown.await.ok()
    }

    fn conclude(&self, tool_call_id: String, tool_name: &str, result: ToolResult) {
        self.channel.send(Message::Result(Event::ToolResult { tool_call_id, tool_name: tool_name.to_owned(), result }));
    }

    async fn or_warn<Value>(&self, handler: &str, returned: Result<Value, String>) -> Option<Value> {
        if let Err(cause) = &returned {
            let warning = format!("A request was declined, because the host's {handler} failed: {cause}");
            self.show(vec![Event::warning(warning)]).await;
        }
        returned.ok()
    }
}

/// Why no person should be asked for these. Blocks.
fn objection_to(wanted: &Permissions, plan: &Plan, disk: &FileSystem, granted: &[PathBuf]) -> Option<String> {
    if wanted.is_empty() {
        return Some("it names neither the network nor a plain path".to_owned());
    }
    let files = wanted.file_system.clone().unwrap_or_default();
    let (read, write) = (files.read.unwrap_or_default(), files.write.unwrap_or_default());
    if let Some(path) = plan.first_forbidden(disk, &read, &write, granted) {
        return Some(format!("{} could lift protectedPaths or hiddenPaths", path.display()));
    }
    plan.first_denied(disk, wanted.paths()).map(|path| format!("the sandbox denies {}", path.display()))
}
