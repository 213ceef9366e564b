//! Gets a thread ready on either wire: its plan, its tools, and proof that Codex is fit for them.

use std::collections::BTreeSet;
use std::sync::Arc;

use crate::event::Failure;
use crate::host::{HostTools, ToolServer};
use crate::install::Install;
use crate::install::version::Evidence;
use crate::options::{CodexOptions, ThreadOptions};
use crate::plan::{Facts, Held, Plan, Setting, Wire};
use crate::process::{WireLog, off_thread};
use crate::session::{Server, check_hooks, list_hooks};

pub struct Prepared {
    pub plan: Arc<Plan>,
    pub tools: Option<Arc<ToolServer>>,
    pub held: Held,
}

/// Also renews its login, which must come before it starts.
pub async fn find_codex(options: CodexOptions) -> Result<(Install, WireLog), Failure> {
    let (install, wire_log) = off_thread(move || {
        let install = Install::find(&options)?;
        let wire_log = WireLog::open(&install.env)?;
        Ok::<_, Failure>((install, wire_log))
    })
    .await??;
    install.renew_login().await;
    Ok((install, wire_log))
}

pub async fn for_exec(
    install: &Install,
    wire_log: &WireLog,
    options: &ThreadOptions,
    tools: Option<HostTools>,
) -> Result<Prepared, Failure> {
    let tools = start_tools(install, tools).await?;
    let mut facts = Facts::gather(install, options, None).await?;
    learn_hooks(&mut facts, tools.as_ref(), install, wire_log).await?;
    let setting = Setting { bridge: tools.as_ref().map(|tools| &tools.address), ..Setting::alone(Wire::Exec) };
    let plan = Plan::new(&facts, options, setting)?;
    carry_out(plan, tools, install, wire_log).await
}

pub async fn for_server(
    server: &Server,
    options: &ThreadOptions,
    tools: Option<HostTools>,
) -> Result<Prepared, Failure> {
    server.renew_login().await;
    let install = &server.install;
    let tools = start_tools(install, tools).await?;
    let mut facts = Facts::gather(install, options, Some(&server.client().await?)).await?;
    learn_hooks(&mut facts, tools.as_ref(), install, &server.wire_log).await?;
    let others: BTreeSet<String> = server.secret_variables.lock().clone();
    let bridge = tools.as_ref().map(|tools| &tools.address);
    let plan = Plan::new(&facts, options, Setting { wire: Wire::Server, bridge, others_secret_variables: &others })?;
    let in_process = plan.hidden.iter().filter(|name| install.env.get(name).is_some());
    server.secret_variables.lock().extend(in_process.cloned());
    carry_out(plan, tools, install, &server.wire_log).await
}

/// Also refuses a Codex that is too old, before any is started.
async fn start_tools(install: &Install, tools: Option<HostTools>) -> Result<Option<ToolServer>, Failure> {
    let (program, is_guarded) = (install.program.clone(), tools.as_ref().is_some_and(|tools| tools.is_guarded));
    let (tools, version) = off_thread(move || (tools.map(ToolServer::start), Evidence::gather(&program))).await?;
    version.check(install, is_guarded).await?;
    tools.transpose()
}

/// A guard must know of the user's own hooks, which could change an action after it has been asked.
async fn learn_hooks(
    facts: &mut Facts,
    tools: Option<&ToolServer>,
    install: &Install,
    wire_log: &WireLog,
) -> Result<(), Failure> {
    if tools.is_some_and(|tools| tools.address.is_guarded)
        && let Some((settings, cwd)) = facts.question_about_hooks()
    {
        facts.hooks = list_hooks(install, &settings, cwd, wire_log).await?;
    }
    Ok(())
}

/// The effects that a plan needs before Codex gets it.
async fn carry_out(
    plan: Plan,
    tools: Option<ToolServer>,
    install: &Install,
    wire_log: &WireLog,
) -> Result<Prepared, Failure> {
    wire_log.conceal(&plan.redactor);
    let held = plan.prepare().await?;
    if let Some((tools, name)) = tools.as_ref().zip(plan.bridge_name.as_ref()) {
        tools.settle_in(name, plan.cwd.clone(), plan.user_home.as_deref());
    }
    if let Some(hooks) = &plan.hooks {
        check_hooks(install, hooks, wire_log).await?;
    }
    Ok(Prepared { plan: Arc::new(plan), tools: tools.map(Arc::new), held })
}
