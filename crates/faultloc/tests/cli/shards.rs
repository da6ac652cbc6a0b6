//! A plan carried out in parts: by hand, and on a Ray cluster of two nodes on loopback.

use std::net::{TcpListener, TcpStream};
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};

use faultloc_core::evidence::Evidence;
use faultloc_formats::saved;

use crate::python_project::{DOUBLE, DOUBLE_TESTS, PythonProject};
use crate::support::{Answer, Project, eventually, is_running, provided, skip};

fn evidence(project: &Project, name: &str) -> Evidence {
    saved::read(&project.root().join(name)).unwrap().evidence
}

#[test]
fn merged_shards_equal_the_whole_plan_and_wrong_ones_are_named() {
    let Some(project) = PythonProject::new(DOUBLE, DOUBLE_TESTS) else {
        return;
    };
    for by in ["--by=muse", "--by=default"] {
        project.ranked(&[by, "--plan-only", "--save=plan.db"]);
        let whole = project.ranked(&[by, "--plan=plan.db", "--save=whole.db"]);
        for k in 1..=3 {
            project.ranked(&[
                by,
                "--plan=plan.db",
                &format!("--shard={k}/3"),
                &format!("--save={k}.db"),
            ]);
        }
        assert_eq!(
            project
                .run(&["merge", "3.db", "1.db", "2.db", by, "--format=json"])
                .exits(0)
                .json(),
            whole
        );
        let [merged, whole, part] =
            [".faultloc/run.db", "whole.db", "1.db"].map(|name| evidence(&project, name));
        assert!(merged == whole && (1..whole.mutants.len() / 2).contains(&part.mutants.len()));
    }
    let refuses = |names: &[&str], why| {
        project
            .run(&[&["merge"], names].concat())
            .exits(1)
            .complains(why)
    };
    refuses(&["1.db", "3.db"], "missing: 2/3");
    refuses(
        &["1.db", "2.db", "3.db", "2.db"],
        "shard 2/3 is given twice",
    );
    refuses(&["1.db", "plan.db"], "plan.db is not a shard");

    project.ranked(&["--shard=2/3", "--save=unplanned.db"]);
    project
        .run(&["merge", "1.db", "unplanned.db", "3.db"])
        .exits(0);
    project.write("lib.py", DOUBLE.replace("* 3", "* 4"));
    project.ranked(&["--shard=2/3", "--save=other.db"]);
    refuses(
        &["1.db", "other.db", "3.db"],
        "other.db is a shard of another run",
    );
    project
        .attempt(&["--plan=plan.db"], &[])
        .exits(1)
        .complains("lib.py is not as it was");
}

#[test]
fn shards_that_each_build_their_own_mutants_equal_the_whole_plan() {
    let project = Project::copy_of("examples/calendar");
    project
        .run(&["run", "--plan-only", "--save=plan.db"])
        .exits(0);
    for words in [
        &["--save=whole.db"][..],
        &["--shard=1/2", "--save=1.db"],
        &["--shard=2/2", "--save=2.db"],
    ] {
        project
            .run(&[&["run", "--plan=plan.db"], words].concat())
            .exits(0);
    }
    project
        .run(&["merge", "1.db", "2.db"])
        .exits(0)
        .prints("1. src/lib.rs:38");
    assert_eq!(
        evidence(&project, ".faultloc/run.db"),
        evidence(&project, "whole.db")
    );
}

/// Ends with all that it started.
struct Node(Child);

impl Drop for Node {
    fn drop(&mut self) {
        Command::new("kill")
            .args(["-s", "KILL", "--", &format!("-{}", self.0.id())])
            .status()
            .unwrap();
        self.0.wait().unwrap();
    }
}

/// Without a cluster's configuration in its home, Ray would ask which cloud it is in.
fn local<'a>(command: &'a mut Command, ray: &str, home: &Path) -> &'a mut Command {
    std::fs::write(
        home.join("ray_bootstrap_config.yaml"),
        "provider: {type: local}\n",
    )
    .unwrap();
    let others = std::env::var_os("PATH").unwrap();
    let path = [PathBuf::from(ray).with_file_name("")]
        .into_iter()
        .chain(std::env::split_paths(&others));
    command
        .env("PATH", std::env::join_paths(path).unwrap())
        .env("HOME", home)
        .env("RAY_TMPDIR", home);
    command.env("RAY_USAGE_STATS_ENABLED", "0")
}

/// Runs this test again where loopback is the only network, since Ray looks for a route to the internet as it starts.
/// True in that run.
fn is_cut_off() -> bool {
    let is_inside = std::env::var_os("ONLY_LOOPBACK").is_some();
    let inside = |program: &Path| {
        let mut command = Command::new("unshare");
        command
            .args([
                "--map-root-user",
                "--net",
                "sh",
                "-c",
                r#"ip link set lo up && exec "$@""#,
                "sh",
            ])
            .arg(program);
        command
    };
    if !is_inside
        && inside(Path::new("true"))
            .status()
            .is_ok_and(|status| status.success())
    {
        let mut again = inside(&std::env::current_exe().unwrap());
        again
            .args(["--exact", std::thread::current().name().unwrap()])
            .env("ONLY_LOOPBACK", "1");
        eprint!(
            "{}",
            Answer::of(&mut again).exits(0).prints("1 passed").stderr
        );
    } else if !is_inside {
        skip("a network namespace, from `unshare` and `ip`,");
    }
    is_inside
}

#[test]
fn ray_gives_the_same_result_when_a_node_is_lost_midway() {
    // On the second node, the tests say that they have begun and then wait to be ended.
    let stall = "if 'STALL' in os.environ:\n    open(os.environ['STALL'], 'w').write(f'{os.getpid()}\\n')\n    time.sleep(300)\n";
    let project = PythonProject::new(DOUBLE, &format!("{stall}{DOUBLE_TESTS}"));
    let (Some(project), Some(ray)) = (project, provided("python-peers/bin/ray")) else {
        return;
    };
    if !is_cut_off() {
        return;
    }
    // The paths of Ray's sockets must be short.
    let (home, stalled) = (
        tempfile::tempdir_in("/tmp").unwrap(),
        project.beside("stalled"),
    );
    // It would swap 127.0.0.1 for the machine's outward address.
    let address = TcpListener::bind("127.0.0.2:0")
        .unwrap()
        .local_addr()
        .unwrap();
    let on_ray = || {
        let mut command = project.pytest(
            &["run", "--format=json", "--ray", &address.to_string()],
            &[],
        );
        local(&mut command, &ray, home.path());
        command
    };
    Answer::of(&mut on_ray())
        .exits(1)
        .complains("no Ray cluster answers");

    Answer::of(local(
        Command::new(&ray).args(["get-auth-token", "--generate"]),
        &ray,
        home.path(),
    ))
    .exits(0);
    let start = |name: &str, words: &[&str], variables: &[(&str, &Path)]| {
        let (mut command, log) = (Command::new(&ray), project.beside(name));
        local(&mut command, &ray, home.path())
            .envs(variables.iter().copied())
            .env("PYTHONUNBUFFERED", "1");
        command.args([
            "start",
            "--block",
            "--num-cpus=1",
            "--num-gpus=0",
            "--object-store-memory=100000000",
        ]);
        command.args(["--dashboard-agent-listen-port=0", "--disable-usage-stats"]);
        command
            .args(["--min-worker-port=0", "--max-worker-port=0"])
            .args(words)
            .process_group(0);
        let mut node = Node(
            command
                .stdin(Stdio::null())
                .stdout(std::fs::File::create(&log).unwrap())
                .spawn()
                .unwrap(),
        );
        eventually("the node starts", || {
            assert!(
                node.0.try_wait().unwrap().is_none(),
                "the {name} node has ended"
            );
            std::fs::read_to_string(&log)
                .unwrap()
                .contains("Ray runtime started")
        });
        node
    };
    let _head = start(
        "head",
        &[
            "--head",
            "--node-ip-address=127.0.0.2",
            "--include-dashboard=false",
            &format!("--port={}", address.port()),
        ],
        &[],
    );
    eventually("the head listens", || TcpStream::connect(address).is_ok());
    let second = start(
        "second",
        &[
            "--node-ip-address=127.0.0.3",
            &format!("--address={address}"),
        ],
        &[("STALL", &stalled)],
    );
    let spread = std::thread::scope(|scope| {
        let run = scope.spawn(|| Answer::of(&mut on_ray()));
        let process = || {
            std::fs::read_to_string(&stalled)
                .ok()
                .filter(|id| id.ends_with('\n'))
        };
        eventually("a shard begins on the second node", || {
            process().is_some() || run.is_finished()
        });
        drop(second);
        let spread = run.join().unwrap().exits(0).json();
        eventually("the lost shard's tests end", || {
            !is_running(&process().unwrap())
        });
        spread
    });
    project.ranked(&["--plan-only", "--save=plan.db"]);
    assert_eq!(
        spread,
        project.ranked(&["--plan=plan.db", "--save=whole.db"])
    );
    assert_eq!(
        evidence(&project, ".faultloc/run.db").mutants,
        evidence(&project, "whole.db").mutants
    );
}
