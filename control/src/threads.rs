//! Threads that serve no request, so that no import or export can delay a grant or the renewal of
//! the lease.

use std::io;

use tokio::runtime::{Builder, Handle, Runtime};

const THREAD_COUNT: usize = 2;

pub(crate) struct ControlThreads {
    /// It is `None` only while this is being dropped.
    runtime: Option<Runtime>,
    handle: Handle,
}

impl ControlThreads {
    pub(crate) fn start() -> io::Result<Self> {
        let runtime = Builder::new_multi_thread()
            .worker_threads(THREAD_COUNT)
            .thread_name("control")
            .enable_all()
            .build()?;
        Ok(Self {
            handle: runtime.handle().clone(),
            runtime: Some(runtime),
        })
    }

    pub(crate) fn handle(&self) -> &Handle {
        &self.handle
    }
}

impl Drop for ControlThreads {
    /// Waiting for a runtime to end is not allowed inside another.
    fn drop(&mut self) {
        if let Some(runtime) = self.runtime.take() {
            runtime.shutdown_background();
        }
    }
}
