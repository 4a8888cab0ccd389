//! `retrace serve` runs a node until it is told to stop.

use std::future::pending;

use anyhow::Result;
use clap::Args;

use crate::node::{self, Node, NodeArgs};

#[derive(Args)]
pub(crate) struct ServeArgs {
    #[command(flatten)]
    node: NodeArgs,
}

pub(super) async fn run(args: ServeArgs) -> Result<()> {
    let foreground: node::Foreground = Box::new(|node| Box::pin(announce_and_wait(node)));
    node::run(&args.node, foreground).await
}

async fn announce_and_wait(node: Node) -> Result<()> {
    node.announce()?;
    pending().await
}
