//! Gets a thread ready on either wire: its plan, its tools, and proof that Codex is fit for them.

use std::collections::BTreeSet;
use std::sync::Arc;

use super::uplink::{self, Uplink};
use crate::event::Failure;
use crate::executor::Executor;
use crate::gateway::relay::Relay;
use crate::host::{HostTools, ToolServer};
use crate::install::Install;
use crate::install::version::Evidence;
use crate::options::{CodexOptions, ThreadOptions};
use crate::plan::{Facts, Held, Plan, Route, Setting, Wire, executor_for, server_environment};
use crate::process::{ScratchFile, WireLog, off_thread};
use crate::session::{Lifetime, Server, check_hooks, list_hooks};

pub struct Prepared {
    pub plan: Arc<Plan>,
    pub tools: Option<Arc<ToolServer>>,
    pub held: Held,
    pub uplink: Uplink,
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

/// `threads` are the options that its threads are known to have. Their keys are kept from its process.
pub async fn server(codex: CodexOptions, threads: &ThreadOptions, lifetime: Lifetime) -> Result<Arc<Server>, Failure> {
    let (install, wire_log) = find_codex(codex.clone()).await?;
    // A faulty config is reported when a thread opens.
    let facts = Facts::gather(&install, threads, None).await.ok();
    if let Some(facts) = facts.as_ref().filter(|_| lifetime != Lifetime::ManyTurns) {
        uplink::connect_ahead(facts, threads);
    }
    let env = server_environment(&install.env, threads.providers.as_ref(), facts.as_ref());
    let executor = executor_for(codex, threads, facts.as_ref())?;
    if let Some(executor) = executor.clone().filter(|_| lifetime == Lifetime::ManyTurns) {
        // One that is down is reported when a thread opens.
        tokio::spawn(async move { drop(executor.reach().await) });
    }
    Ok(Arc::new(Server::new(install, env, executor, wire_log, lifetime)))
}

pub async fn for_exec(
    executor: Option<&Arc<Executor>>,
    install: &Install,
    wire_log: &WireLog,
    options: &ThreadOptions,
    tools: Option<HostTools>,
) -> Result<Prepared, Failure> {
    let tools = start_tools(install, tools).await?;
    let mut facts = Facts::gather_on(executor, install, options, None).await?;
    learn_hooks(&mut facts, tools.as_ref(), install, wire_log).await?;
    let setting = Setting { bridge: tools.as_ref().map(|tools| &tools.address), ..Setting::alone(Wire::Exec) };
    let (plan, uplink) = plan(install, &facts, options, setting).await?;
    carry_out(plan, tools, uplink, install, wire_log).await
}

pub async fn for_server(
    server: &Server,
    options: &ThreadOptions,
    tools: Option<HostTools>,
) -> Result<Prepared, Failure> {
    server.renew_login().await;
    let install = &server.install;
    let tools = start_tools(install, tools).await?;
    // The link opens while Codex starts.
    let executor = server.executor.as_ref();
    let reach = async { if let Some(executor) = executor { executor.reach().await.map(drop) } else { Ok(()) } };
    let (client, reached) = tokio::join!(server.client(), reach);
    let mut facts = Facts::gather_on(executor, install, options, Some(&reached.and(client)?)).await?;
    learn_hooks(&mut facts, tools.as_ref(), install, &server.wire_log).await?;
    let others: BTreeSet<String> = server.secret_variables.lock().clone();
    let bridge = tools.as_ref().map(|tools| &tools.address);
    let setting = Setting { bridge, others_secret_variables: &others, ..Setting::alone(Wire::Server) };
    let (plan, uplink) = plan(install, &facts, options, setting).await?;
    let in_process = plan.hidden.iter().filter(|name| install.env.get(name).is_some());
    server.secrets.lock().merge(&plan.redactor);
    server.secret_variables.lock().extend(in_process.cloned());
    carry_out(plan, tools, uplink, install, &server.wire_log).await
}

/// A plan names the relay's port, so the relay comes first.
async fn plan(
    install: &Install,
    facts: &Facts,
    options: &ThreadOptions,
    setting: Setting<'_>,
) -> Result<(Plan, Uplink), Failure> {
    let route = Route::select(facts, options, setting.wire)?;
    let uplink = Uplink::open(install, facts, options, &route, setting.wire).await?;
    let relay = uplink.relay.as_deref().map(Relay::address);
    let catalog = uplink.catalog.as_deref().map(ScratchFile::path);
    let plan = Plan::with_route(facts, options, Setting { relay, catalog, ..setting }, route)?;
    Ok((plan, uplink))
}

/// Also refuses a Codex that is too old, before any is started.
async fn start_tools(install: &Install, tools: Option<HostTools>) -> Result<Option<ToolServer>, Failure> {
    let tools = tools.filter(HostTools::needs_bridge);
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
    let is_guarded = tools.is_some_and(|tools| tools.address.is_guarded);
    if let Some((settings, cwd)) = facts.question_about_hooks(is_guarded) {
        facts.hooks = list_hooks(install, &settings, cwd, wire_log).await?;
    }
    Ok(())
}

/// The effects that a plan needs before Codex gets it.
async fn carry_out(
    plan: Plan,
    tools: Option<ToolServer>,
    uplink: Uplink,
    install: &Install,
    wire_log: &WireLog,
) -> Result<Prepared, Failure> {
    wire_log.conceal(&plan.redactor);
    let held = plan.prepare().await?;
    if let Some((tools, name)) = tools.as_ref().zip(plan.bridge_name.as_ref()) {
        let (executor, mark) = (plan.executor().cloned(), Some(plan.mark.clone()));
        tools.settle_in(name, plan.cwd.clone(), plan.user_home.as_deref(), executor, mark);
    }
    if let Some(hooks) = &plan.hooks {
        check_hooks(install, hooks, wire_log).await?;
    }
    Ok(Prepared { plan: Arc::new(plan), tools: tools.map(Arc::new), held, uplink })
}
