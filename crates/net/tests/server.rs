//! The accept loop, against clients that misbehave.

use std::time::Duration;

use axum::Router;
use axum::body::Bytes;
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::{TcpListener, TcpSocket, TcpStream};
use tokio::time::timeout;

static LARGE: [u8; 16 << 20] = [0; 16 << 20];

#[tokio::test]
async fn clients_that_read_nothing_cannot_hold_every_slot() -> std::io::Result<()> {
    let listener = TcpListener::bind("127.0.0.1:0").await?;
    let (address, slots) = (listener.local_addr()?, 8);
    let router = Router::new().fallback(async || Bytes::from_static(&LARGE));
    tokio::spawn(dethrone_net::serve_at_most(slots, listener, router));
    let mut stalled = Vec::new();
    for _ in 0..slots {
        let socket = TcpSocket::new_v4()?;
        socket.set_recv_buffer_size(1024)?;
        let client = stalled.push_mut(socket.connect(address).await?);
        client.write_all(b"GET / HTTP/1.1\r\n\r\n").await?;
    }
    let (mut client, mut reply) = (TcpStream::connect(address).await?, Vec::new());
    client.write_all(b"GET / HTTP/1.0\r\n\r\n").await?;
    timeout(Duration::from_secs(30), client.read_to_end(&mut reply)).await??;
    assert!(reply.len() > LARGE.len());
    Ok(())
}
