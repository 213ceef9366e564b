//! A turn that starts its own Codex process.

use std::sync::{Arc, OnceLock};
use std::time::Duration;

use tokio_util::sync::CancellationToken;

use super::handle::{Setup, Turn};
use super::meter::{Meter, Metered};
use super::open::OpenThread;
use super::prepare::{self, Prepared};
use super::prompt;
use crate::event::Failure;
use crate::exec::ExecTurn;
use crate::host::HostTools;
use crate::options::{CodexOptions, ModelChoice, Prompt, ThreadOptions, Transport, TurnInput};
use crate::plan::{Facts, executor_for};
use crate::process::Mark;
use crate::session::{Beginning, Lifetime, ServerTurn, Work};

struct Request {
    codex: CodexOptions,
    thread: ThreadOptions,
    tools: Option<HostTools>,
    prompt: Prompt,
    grace: Duration,
}

pub fn run_once(
    codex: CodexOptions,
    thread: ThreadOptions,
    tools: Option<HostTools>,
    input: TurnInput,
    cancel: CancellationToken,
) -> Arc<Turn> {
    let (job, prompt) = prompt::split(input);
    let request = Request { codex, thread, tools, prompt, grace: job.timeouts.grace() };
    match request.codex.transport {
        Transport::Server => Turn::spawn(job, cancel, |setup| on_server(request, setup)),
        Transport::Exec => Turn::spawn(job, cancel, |setup| on_exec(request, setup)),
    }
}

async fn on_server(
    Request { codex, thread, tools, prompt, grace }: Request,
    setup: Setup,
) -> Result<Metered<ServerTurn>, Failure> {
    let server = prepare::server(codex, &thread, Lifetime::OneTurn { grace }).await?;
    let mark = Arc::new(OnceLock::<Mark>::new());
    let (closed, was_cut, known_mark) = (server.clone(), setup.was_cut.clone(), mark.clone());
    setup.at_end(async move {
        match known_mark.get().filter(|_| !was_cut.is_cancelled()) {
            Some(mark) => closed.close_after_turn(mark.clone()).await,
            // It never began, or has had its grace.
            None => closed.close(Duration::ZERO).await,
        }
    });
    let thread = OpenThread::open(&server, &thread, tools, Beginning::AsPlanned).await?;
    mark.get_or_init(|| thread.thread.plan.mark.clone());
    let opened = thread.clone();
    setup.at_end(async move { opened.release().await });
    thread.start(&setup, Work::Prompt(prompt, ModelChoice::default())).await
}

async fn on_exec(
    Request { codex, thread, tools, prompt, grace }: Request,
    setup: Setup,
) -> Result<Metered<ExecTurn>, Failure> {
    let (install, wire_log) = prepare::find_codex(codex.clone()).await?;
    let executor = match codex.executor {
        Some(_) => executor_for(codex, &thread, Facts::gather(&install, &thread, None).await.ok().as_ref())?,
        None => None,
    };
    if let Some(executor) = executor.clone() {
        setup.at_end(async move { executor.close().await });
    }
    let Prepared { plan, tools, held, uplink } =
        prepare::for_exec(executor.as_ref(), &install, &wire_log, &thread, tools).await?;
    setup.at_end(async move { drop(held) });
    setup.use_plan(&plan, &install.home);
    setup.use_tools(tools.clone());
    if let Some(tools) = tools {
        setup.at_end(async move { tools.close().await });
    }
    let prompt = prompt::checked(prompt, &plan).await?;
    setup.use_executor(&plan).await?;
    setup.reserve_places(&plan).await?;
    let meter = Meter::start(uplink.relay.as_deref(), &plan, plan.model.as_deref(), &setup)?;
    setup.at_end(uplink.close());
    let (turn, warnings) = ExecTurn::start(install, plan, prompt, setup.channel.ids.clone(), grace, wire_log).await?;
    setup.show(warnings);
    Ok(meter.around(turn))
}
