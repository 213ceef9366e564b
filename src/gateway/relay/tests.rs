//! When a relay answers.

use hyper::HeaderMap;
use serde_json::json;

use super::*;

async fn status(relay: &Relay) -> Option<u16> {
    let url = format!("{}/responses", relay.address().base_url).parse().unwrap();
    let client = Client::shared(&url, &Environment::default(), Path::new(".")).unwrap();
    let headers =
        HeaderMap::from_iter([(TOKEN_HEADER.parse().unwrap(), relay.address().token.expose().parse().unwrap())]);
    // The relay refuses this body itself, so no gateway is needed.
    Some(client.post(url, headers, "no JSON".into()).await.ok()?.status().as_u16())
}

#[tokio::test]
async fn a_token_is_worth_nothing_between_turns_and_the_port_closes_with_the_relay() {
    let (env, settings) = (Environment::default(), json!({ "base_url": "http://127.0.0.1/v1" }));
    let first = Gateway::read("gw", serde_json::from_value(settings).unwrap(), &env).unwrap();
    let chain = Chain { first, fallbacks: Vec::new() };
    let relay = Relay::start(&chain, &Models::new(), &[], super::Stored::default(), &env, Path::new(".")).unwrap();
    assert_eq!(status(&relay).await, Some(403));

    let serving = relay.serve(Budget::default(), Duration::MAX, None);
    assert_eq!(status(&relay).await, Some(400));
    drop(serving);
    assert_eq!(status(&relay).await, Some(403));

    relay.close().await;
    assert_eq!(status(&relay).await, None);
}
