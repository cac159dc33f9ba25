//! Threads, tasks and processes on one state. They run on real time, with no gap to sit out.

use std::io::Write;
use std::sync::atomic::{AtomicBool, AtomicU32, Ordering::SeqCst};

use knigge_gate::{Filter, Frontier, Gate, Outcome, Permit, Verdict};

use crate::crawler::*;

in_both_stores!(
    threads_on_two_gates_never_overlap_or_repeat_a_request,
    tasks_of_a_runtime_can_open_use_and_drop_a_gate,
    requests_go_on_during_an_export,
);

fn on_real_time(place: Place) -> Crawler {
    let mut crawler =
        Crawler::at(std::time::SystemTime::now().into(), place, "rfc9309", "pace.gap = '0s'");
    crawler.options.dangerous_clock = None;
    crawler.restart();
    crawler
}

/// Asks without a pause until the URL is done with. `send` stands for the request.
fn insist(gate: &Gate, address: &str, send: impl Fn()) {
    loop {
        match gate.ask(&url(address)).unwrap() {
            Verdict::Go(permit) => {
                send();
                let response = open_site(permit.url());
                drop(permit.finish(response).unwrap());
            }
            Verdict::Wait(wait) if wait.duration() < HOUR => std::thread::yield_now(),
            _ => return,
        }
    }
}

fn threads_on_two_gates_never_overlap_or_repeat_a_request(place: Place) {
    let crawler = on_real_time(place);
    let gates = [crawler.gate.clone(), crawler.another_gate()];
    let (is_busy, requests) = (AtomicBool::new(false), AtomicU32::new(0));
    let send = || {
        assert!(!is_busy.swap(true, SeqCst));
        requests.fetch_add(1, SeqCst);
        std::thread::yield_now();
        is_busy.store(false, SeqCst);
    };
    std::thread::scope(|scope| {
        for gate in gates.iter().chain(&gates) {
            scope.spawn(|| (0..10).for_each(|it| insist(gate, &format!("{HOME}{it}"), send)));
        }
    });
    assert_eq!((requests.into_inner(), crawler.stored().len()), (11, 10));
    verified(&crawler.gate);
}

fn tasks_of_a_runtime_can_open_use_and_drop_a_gate(place: Place) {
    let crawler = on_real_time(place);
    let runtime = tokio::runtime::Builder::new_current_thread().build().unwrap();
    runtime.block_on(async {
        let (gate, mut tasks) = (crawler.another_gate(), tokio::task::JoinSet::new());
        for host in ["a", "b", "c"] {
            let gate = gate.clone();
            tasks.spawn(async move { insist(&gate, &format!("https://{host}.example/"), || ()) });
        }
        // A task that is cancelled drops its permit.
        let verdict = gate.ask(&url("https://d.example/")).unwrap();
        tokio::spawn(async move {
            std::future::pending::<()>().await;
            drop(verdict)
        })
        .abort();
        tasks.join_all().await;
        assert_eq!(gate.status(None).unwrap().pages, 3);
    });
    let records = verified(&crawler.gate);
    let last = records.iter().rfind(|record| record.hostname() == "d.example").unwrap();
    assert!(codes(last.reasons()).contains(&knigge_gate::policy::Code::NoAnswer));
}

fn requests_go_on_during_an_export(place: Place) {
    struct Asking<'a>(&'a Gate);
    impl Write for Asking<'_> {
        fn write(&mut self, bytes: &[u8]) -> std::io::Result<usize> {
            insist(self.0, "https://b.example/", || ());
            Ok(bytes.len())
        }
        fn flush(&mut self) -> std::io::Result<()> {
            Ok(())
        }
    }
    let crawler = on_real_time(place);
    insist(&crawler.gate, HOME, || ());
    assert_eq!(crawler.gate.export_pages(&Filter::default(), Asking(&crawler.gate)).unwrap(), 1);
    assert_eq!(crawler.stored().len(), 2);
}

/// It fails by not compiling.
const _: fn() = || {
    fn shared<T: Send + Sync + 'static>() {}
    shared::<(Gate, Frontier, Permit, Verdict, Outcome, knigge_gate::Error)>();
};
