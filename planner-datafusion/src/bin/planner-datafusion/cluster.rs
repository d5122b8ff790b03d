//! Worker processes on loopback. Each is this same program, and ends when its standard input closes, so none outlives
//! the command.

use std::io::{self, BufRead, BufReader};
use std::net::Ipv4Addr;
use std::process::{Child, Command, Stdio};

use datafusion::common::Result;
use datafusion_distributed::{Worker, WorkerResolver};
use tonic::transport::Server;
use tonic::transport::server::TcpIncoming;
use url::Url;

use crate::error::Error;

#[derive(Default)]
pub struct Cluster {
    processes: Vec<Child>,
    pub urls: Urls,
}

#[derive(Clone, Default)]
pub struct Urls(pub Vec<Url>);

impl WorkerResolver for Urls {
    fn get_urls(&self) -> Result<Vec<Url>> {
        Ok(self.0.clone())
    }
}

impl Cluster {
    pub fn start(workers: usize) -> Result<Self, Error> {
        let mut cluster = Self::default();
        for _ in 0..workers {
            let mut command = Command::new(std::env::current_exe()?);
            let mut process = command.arg("worker").stdin(Stdio::piped()).stdout(Stdio::piped()).spawn()?;
            let line = process.stdout.take().and_then(|output| BufReader::new(output).lines().next());
            cluster.processes.push(process);
            let url = line.transpose()?.and_then(|line| Url::parse(&line).ok());
            cluster.urls.0.push(url.ok_or_else(|| Error::Worker("it gave no address".to_owned()))?);
        }
        Ok(cluster)
    }
}

impl Drop for Cluster {
    fn drop(&mut self) {
        for process in &mut self.processes {
            // Waiting closes its input first.
            let _already_gone = process.wait();
        }
    }
}

/// Prints the address of a free port, and serves on it.
pub async fn serve() -> Result<(), Error> {
    let incoming = TcpIncoming::bind((Ipv4Addr::LOCALHOST, 0).into())?.with_nodelay(Some(true));
    println!("http://{}", incoming.local_addr()?);
    std::thread::spawn(|| {
        let _closed = io::copy(&mut io::stdin(), &mut io::sink());
        std::process::exit(0);
    });
    let server = Server::builder().add_service(Worker::default().into_worker_server());
    server.serve_with_incoming(incoming).await.map_err(|error| Error::Worker(error.to_string()))
}
