//! A running `serve`, and requests to it.

use std::io::{BufRead, BufReader, Read, Write};
use std::net::TcpStream;
use std::process::{Child, Stdio};

use serde_json::Value;

use crate::support::{Scratch, readable};

/// A process that is killed when this is dropped.
pub struct Running(pub Child);

pub struct Server {
    _process: Running,
    pub address: String,
}

pub struct Page {
    pub status: u16,
    pub head: String,
    pub body: Vec<u8>,
}

impl Server {
    pub fn start(scratch: &Scratch, arena: &str) -> Self {
        Self::start_at(scratch, arena, "127.0.0.1:0")
    }

    pub fn url(&self) -> String {
        format!("http://{}", self.address)
    }

    pub fn start_at(scratch: &Scratch, arena: &str, address: &str) -> Self {
        let mut process = scratch
            .command(&["serve", "--arena", arena, "--listen", address])
            .stdout(Stdio::piped())
            .spawn()
            .unwrap();
        let line = BufReader::new(process.stdout.take().unwrap()).lines().next().unwrap().unwrap();
        Self {
            _process: Running(process),
            address: line.strip_prefix("listening on http://").unwrap().into(),
        }
    }

    /// With the path exactly as it is given, which an HTTP client would tidy.
    pub fn ask(&self, method: &str, path: &str, header: &str) -> Page {
        Page::read(self.begin(method, path, header))
    }

    /// Sends the head of a request, and leaves its body to the caller.
    pub fn begin(&self, method: &str, path: &str, header: &str) -> TcpStream {
        let mut stream = TcpStream::connect(&self.address).unwrap();
        write!(stream, "{method} {path} HTTP/1.0\r\n{header}\r\n").unwrap();
        stream
    }

    #[track_caller]
    pub fn text(&self, path: &str) -> String {
        let page = self.ask("GET", path, "");
        assert_eq!(page.status, 200, "{path}");
        String::from_utf8(page.body).unwrap()
    }

    /// The words that a visitor reads on a page.
    #[track_caller]
    pub fn read(&self, path: &str) -> String {
        readable(&self.text(path))
    }

    pub fn json(&self, path: &str) -> Value {
        self.text(path).parse().unwrap()
    }
}

impl Drop for Running {
    fn drop(&mut self) {
        let _ = self.0.kill();
        self.0.wait().unwrap();
    }
}

impl Page {
    /// Reads a reply. A server that refuses a body unread may reset the connection after it.
    pub fn read(mut stream: TcpStream) -> Self {
        let mut reply = Vec::new();
        let _ = stream.read_to_end(&mut reply);
        let body =
            reply.split_off(reply.windows(4).position(|bytes| bytes == b"\r\n\r\n").unwrap() + 4);
        let head = String::from_utf8(reply).unwrap();
        Page { status: head[9..12].parse().unwrap(), head, body }
    }
}
