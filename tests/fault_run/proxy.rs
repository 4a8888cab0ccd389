//! A link on loopback that can be cut. Like a network that is down, it closes nothing and tells
//! nobody: what is sent meanwhile arrives once it is mended.

use std::io;

use tokio::{
    io::{AsyncReadExt, AsyncWriteExt},
    net::{
        TcpListener, TcpStream,
        tcp::{OwnedReadHalf, OwnedWriteHalf},
    },
    sync::watch,
    task::JoinSet,
};
use url::Url;

const BUFFER_BYTES: usize = 16 * 1024;

pub(super) struct Proxy {
    /// The URLs of the servers, with the proxy's ports, joined by commas.
    pub(super) url: String,
    is_cut: watch::Sender<bool>,
    _listeners: JoinSet<()>,
}

impl Proxy {
    pub(super) async fn to(server_urls: &[String]) -> Self {
        let is_cut = watch::Sender::new(false);
        let mut listeners = JoinSet::new();
        let mut urls = Vec::new();
        for server_url in server_urls {
            let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
            let mut url = Url::parse(server_url).unwrap();
            let server_port = url.port().unwrap();
            url.set_port(Some(listener.local_addr().unwrap().port()))
                .unwrap();
            urls.push(url.to_string());
            listeners.spawn(accept(listener, server_port, is_cut.subscribe()));
        }
        Self {
            url: urls.join(","),
            is_cut,
            _listeners: listeners,
        }
    }

    pub(super) fn cut(&self) {
        self.is_cut.send_replace(true);
    }

    pub(super) fn mend(&self) {
        self.is_cut.send_replace(false);
    }
}

async fn accept(listener: TcpListener, server_port: u16, is_cut: watch::Receiver<bool>) {
    while let Ok((client, _)) = listener.accept().await {
        tokio::spawn(connect(client, server_port, is_cut.clone()));
    }
}

async fn connect(
    client: TcpStream,
    server_port: u16,
    mut is_cut: watch::Receiver<bool>,
) -> io::Result<()> {
    until_mended(&mut is_cut).await?;
    let server = TcpStream::connect(("127.0.0.1", server_port)).await?;
    client.set_nodelay(true)?;
    server.set_nodelay(true)?;

    let (from_client, to_client) = client.into_split();
    let (from_server, to_server) = server.into_split();
    tokio::select! {
        ended = forward(from_client, to_server, is_cut.clone()) => ended,
        ended = forward(from_server, to_client, is_cut) => ended,
    }
}

async fn forward(
    mut from: OwnedReadHalf,
    mut to: OwnedWriteHalf,
    mut is_cut: watch::Receiver<bool>,
) -> io::Result<()> {
    let mut buffer = vec![0; BUFFER_BYTES];
    loop {
        let read = from.read(&mut buffer).await;
        // The news that the other side has gone is held up too.
        until_mended(&mut is_cut).await?;
        match read? {
            0 => return Ok(()),
            length => to.write_all(&buffer[..length]).await?,
        }
    }
}

async fn until_mended(is_cut: &mut watch::Receiver<bool>) -> io::Result<()> {
    let mended = is_cut.wait_for(|is_cut| !is_cut).await;
    mended.map(drop).map_err(io::Error::other)
}
