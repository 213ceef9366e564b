//! Opens connections to one origin: directly or through a proxy, and ahead of need when asked.

use std::sync::Arc;
use std::time::{Duration, Instant};

use hyper::Uri;
use hyper::header::HeaderValue;
use hyper_util::client::legacy::connect::HttpConnector;
use hyper_util::client::legacy::connect::proxy::{SocksV4, SocksV5, Tunnel};
use hyper_util::client::proxy::matcher::Intercept;
use hyper_util::rt::TokioIo;
use rustls::pki_types::ServerName;
use tokio::sync::{Mutex, OnceCell};
use tokio_rustls::TlsConnector;
use tokio_rustls::client::TlsStream;
use tower::{BoxError, ServiceExt, service_fn};

use super::authorities::{Authorities, Trust};
use super::link::{Link, OpenedAt, Stream};

const CONNECT_PATIENCE: Duration = Duration::from_secs(10);
/// Servers soon close a connection on which no request has come.
const SPARE_LIFE: Duration = Duration::from_secs(4);
/// Keeps an idle connection in the tables of routers, and finds out when one has died.
const KEEP_ALIVE: Duration = Duration::from_secs(30);

pub struct Dialer {
    origin: Uri,
    pub proxy: Option<Intercept>,
    authorities: Authorities,
    trust: OnceCell<Trust>,
    /// Locked while it is being opened, so that a request waits for it and does not open another.
    spare: Arc<Mutex<Option<Result<Link, BoxError>>>>,
    links: Arc<()>,
}

impl Dialer {
    pub fn new(origin: Uri, proxy: Option<Intercept>, authorities: Authorities) -> Self {
        Self { origin, proxy, authorities, trust: OnceCell::new(), spare: Arc::default(), links: Arc::default() }
    }

    /// Also while a spare connection is being opened.
    pub fn is_connected(&self) -> bool {
        Arc::strong_count(&self.links) > 1 || self.spare.try_lock().is_err()
    }

    pub fn useless_variable(&self) -> Option<&'static str> {
        self.trust.get()?.useless_variable
    }

    /// A proxy that is sent the requests themselves wants its credentials in each.
    pub fn forwarding_credentials(&self) -> Option<&HeaderValue> {
        self.proxy.as_ref().filter(|_| self.is_forwarded())?.basic_auth()
    }

    fn is_forwarded(&self) -> bool {
        let speaks_http = |proxy: &Intercept| matches!(proxy.uri().scheme_str(), Some("http" | "https"));
        !uses_tls(&self.origin) && self.proxy.as_ref().is_some_and(speaks_http)
    }

    /// The next request takes this connection, or waits for it if it is still opening.
    pub fn keep_spare(&self, opening: impl Future<Output = Result<Link, BoxError>> + Send + 'static) {
        let slot = Arc::clone(&self.spare);
        let Ok(mut spare) = Arc::clone(&slot).try_lock_owned() else { return };
        tokio::spawn(async move {
            *spare = Some(opening.await);
            drop(spare);
            tokio::time::sleep(SPARE_LIFE).await;
            if let Ok(mut spare) = slot.try_lock() {
                *spare = None;
            }
        });
    }

    pub async fn connect(self: Arc<Self>) -> Result<Link, BoxError> {
        let spare = match self.spare.try_lock() {
            // A failure from before this request says nothing of the gateway now.
            Ok(mut spare) => spare.take().filter(Result::is_ok),
            Err(_) => self.spare.lock().await.take(),
        };
        match spare {
            Some(spare) => spare,
            None => self.open().await,
        }
    }

    pub async fn open(self: &Arc<Self>) -> Result<Link, BoxError> {
        self.open_for(&["h2", "http/1.1"]).await
    }

    pub async fn open_for(self: &Arc<Self>, protocols: &[&str]) -> Result<Link, BoxError> {
        let opening = async {
            // The certificates load while the first packets travel.
            let trust = async { if uses_tls(&self.origin) { self.trust().await.map(drop) } else { Ok(()) } };
            let (stream, ()) = tokio::try_join!(self.reach_origin(), trust)?;
            if !uses_tls(&self.origin) {
                return Ok::<_, BoxError>((stream, false));
            }
            let stream = self.secure(stream, &self.origin, protocols).await?;
            let is_http2 = stream.get_ref().1.alpn_protocol() == Some(b"h2");
            Ok((Box::new(stream), is_http2))
        };
        let (stream, is_http2) =
            tokio::time::timeout(CONNECT_PATIENCE, opening).await.map_err(|_| "the connection timed out")??;
        Ok(Link {
            stream,
            is_http2,
            is_forwarded: self.is_forwarded(),
            opened_at: OpenedAt(Instant::now()),
            _counted: Arc::clone(&self.links),
        })
    }

    async fn reach_origin(self: &Arc<Self>) -> Result<Box<dyn Stream>, BoxError> {
        let origin = self.origin.clone();
        let Some(proxy) = &self.proxy else { return tcp(origin).await };
        let dialer = Arc::clone(self);
        let to_proxy = service_fn(move |address| Box::pin(Arc::clone(&dialer).reach_proxy(address)));
        let address = proxy.uri().clone();
        let stream = match proxy.uri().scheme_str().unwrap_or_default() {
            scheme @ ("socks4" | "socks4a") => {
                SocksV4::new(address, to_proxy).local_dns(scheme == "socks4").oneshot(with_port(&origin)?).await?
            }
            scheme @ ("socks5" | "socks5h") => {
                let mut socks = SocksV5::new(address, to_proxy).local_dns(scheme == "socks5");
                if let Some((user, password)) = proxy.raw_auth() {
                    socks = socks.with_auth(user.to_owned(), password.to_owned());
                }
                socks.oneshot(with_port(&origin)?).await?
            }
            _ if self.is_forwarded() => to_proxy.oneshot(address).await?,
            _ => {
                let mut tunnel = Tunnel::new(address, to_proxy);
                if let Some(credentials) = proxy.basic_auth() {
                    tunnel = tunnel.with_auth(credentials.clone());
                }
                tunnel.oneshot(origin).await?
            }
        };
        Ok(stream.into_inner())
    }

    async fn reach_proxy(self: Arc<Self>, address: Uri) -> std::io::Result<TokioIo<Box<dyn Stream>>> {
        let address = with_port(&address).map_err(std::io::Error::other)?;
        let mut stream = tcp(address.clone()).await.map_err(std::io::Error::other)?;
        if uses_tls(&address) {
            stream = Box::new(self.secure(stream, &address, &[]).await.map_err(std::io::Error::other)?);
        }
        Ok(TokioIo::new(stream))
    }

    async fn secure(
        &self,
        stream: Box<dyn Stream>,
        address: &Uri,
        protocols: &[&str],
    ) -> Result<TlsStream<Box<dyn Stream>>, BoxError> {
        let mut config = self.trust().await?.config.clone();
        config.alpn_protocols = protocols.iter().map(|name| name.as_bytes().to_vec()).collect();
        let name = ServerName::try_from(address.host().unwrap_or_default().trim_matches(['[', ']']).to_owned())?;
        Ok(TlsConnector::from(Arc::new(config)).connect(name, stream).await?)
    }

    /// Loaded on first use, so that a machine without certificates can still reach a plain address.
    async fn trust(&self) -> Result<&Trust, BoxError> {
        let authorities = self.authorities.clone();
        let load = || async { Ok(tokio::task::spawn_blocking(move || authorities.load()).await??) };
        self.trust.get_or_try_init(load).await
    }
}

fn uses_tls(address: &Uri) -> bool {
    address.scheme_str() == Some("https")
}

fn with_port(address: &Uri) -> Result<Uri, BoxError> {
    let scheme = address.scheme_str().unwrap_or_default();
    let usual_port = match scheme {
        "http" => 80,
        "https" => 443,
        _ => 1080,
    };
    let (host, port) = (address.host().unwrap_or_default(), address.port_u16().unwrap_or(usual_port));
    Ok(format!("{scheme}://{host}:{port}").parse()?)
}

async fn tcp(address: Uri) -> Result<Box<dyn Stream>, BoxError> {
    let mut connector = HttpConnector::new();
    connector.enforce_http(false);
    connector.set_nodelay(true);
    connector.set_keepalive(Some(KEEP_ALIVE));
    connector.set_keepalive_interval(Some(KEEP_ALIVE / 3));
    connector.set_keepalive_retries(Some(3));
    Ok(Box::new(connector.oneshot(address).await?.into_inner()))
}
