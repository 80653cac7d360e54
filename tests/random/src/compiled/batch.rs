//! Writes programs as one executable, and has rustc build it.

use super::target::Target;
use crate::program::Program;
use std::env::consts::{DLL_PREFIX, DLL_SUFFIX};
use std::fs::{self, File};
use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::{Duration, Instant};

const DRIVER: &str = include_str!("../../batch/driver.rs");
const NATIVE: &str = include_str!("../../batch/native.rs");
const ON_THREADS: &str = include_str!("../../batch/threads.rs");
const IN_NODE: &str = concat!(
    include_str!("../../batch/node.rs"),
    "mod traps {",
    include_str!("../../../narrow/src/traps.rs"),
    "}"
);
/// For a build or a run. Anything longer is taken for a hang.
const PATIENCE: Duration = Duration::from_secs(300);

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Profile {
    Debug,
    Release,
}

/// A folder with the runtime built in it.
pub struct Workshop {
    folder: PathBuf,
    /// Where cargo has put the macros.
    dependencies: PathBuf,
    /// Where batches run, if not on this processor.
    target: Option<Target>,
    pub profile: Profile,
}

impl Workshop {
    pub fn new(profile: Profile) -> Self {
        let executable = std::env::current_exe().expect("the path of this program");
        let output = executable
            .ancestors()
            .find(|folder| folder.join("deps").is_dir())
            .expect("cargo's output");
        let (process, thread) = (std::process::id(), std::thread::current().id());
        let folder = output.join(format!("batch-{profile:?}-{process}-{thread:?}"));
        fs::create_dir_all(&folder).expect("a folder for batches");
        let workshop = Self {
            folder,
            dependencies: output.join("deps"),
            target: Target::chosen(output),
            profile,
        };
        let mut rustc = workshop.rustc();
        rustc.args([
            "--crate-type=rlib",
            "--crate-name=rolldiff",
            "--cfg=feature=\"std\"",
            "--cfg=feature=\"alloc\"",
        ]);
        rustc.arg(format!("--extern=rolldiff_macros={}", workshop.macros().display()));
        if let Some(wasm) = workshop.target.as_ref().filter(|target| target.is_wasm()) {
            let libm = Self::newest(&wasm.libraries, "liblibm-", ".rlib");
            rustc.arg(format!("--extern=libm={}", libm.display()));
        }
        rustc.arg(Path::new(env!("CARGO_MANIFEST_DIR")).join("../../runtime/src/lib.rs"));
        workshop.finish(rustc, "").1.expect("the runtime builds");
        workshop
    }

    /// The newest build of a library, which is of the present source since this crate depends on
    /// it.
    fn newest(folder: &Path, prefix: &str, suffix: &str) -> PathBuf {
        let is_wanted = |name: &str| name.starts_with(prefix) && name.ends_with(suffix);
        let files = fs::read_dir(folder).expect("cargo's output").flatten();
        let builds = files.filter(|file| is_wanted(&file.file_name().to_string_lossy()));
        builds
            .max_by_key(|file| file.metadata().and_then(|file| file.modified()).ok())
            .expect(prefix)
            .path()
    }

    /// A copy, so that the compiler can be rebuilt during a long run.
    fn macros(&self) -> PathBuf {
        let newest =
            Self::newest(&self.dependencies, &format!("{DLL_PREFIX}rolldiff_macros-"), DLL_SUFFIX);
        let copy = self.folder.join(newest.file_name().expect("a file"));
        fs::copy(newest, &copy).expect("a copy of the macros");
        copy
    }

    fn rustc(&self) -> Command {
        let mut rustc = Command::new("rustc");
        rustc.current_dir(&self.folder).args([
            "--edition=2024",
            "--error-format=short",
            "-L.",
            "-Ccodegen-units=1",
        ]);
        rustc.args(self.target.iter().flat_map(Target::flags));
        rustc.args((self.profile == Profile::Release).then_some("-Copt-level=3"));
        rustc
    }

    /// An error holds rustc's messages, which name the files `plain_N.rs` and `marked_N.rs` by the
    /// programs' seeds.
    pub fn build(&self, programs: &[&Program]) -> Result<(), String> {
        let (mut modules, mut arms) = (String::new(), String::new());
        for program in programs {
            let (seed, float) = (program.seed, program.float());
            self.write(&format!("plain_{seed}.rs"), &program.plain());
            self.write(&format!("marked_{seed}.rs"), &program.annotated());
            modules += &format!(
                "mod program_{seed} {{ use crate::Call; type Env = crate::Env<{float}>;\n\
                 include!(\"plain_{seed}.rs\"); include!(\"marked_{seed}.rs\");\n{}}}\n",
                caller(program)
            );
            let mut call = format!("program_{seed}::call");
            if program.has_threads {
                call = format!("|rank, call| on_each_pool({call}, rank, call)");
            }
            arms += &format!("\"{seed}\" => serve({call}),\n");
        }
        let main = format!("fn main() {{ match &*seed() {{ {arms} _ => unreachable!() }} }}");
        let system =
            if self.target.as_ref().is_some_and(Target::is_wasm) { IN_NODE } else { NATIVE };
        let has_threads = programs.iter().any(|program| program.has_threads);
        let pools = if has_threads { ON_THREADS } else { "" };
        self.write("batch.rs", &format!("{DRIVER}{system}{pools}{modules}{main}"));
        let mut rustc = self.rustc();
        rustc.args(["--extern=rolldiff=librolldiff.rlib", "batch.rs"]);
        rustc.arg(format!("-Ldependency={}", self.dependencies.display()));
        let libraries = self.target.as_ref().map_or(&self.dependencies, |target| &target.libraries);
        rustc.arg(format!("-Ldependency={}", libraries.display()));
        for name in ["nalgebra", "ndarray"].into_iter().chain(has_threads.then_some("rayon")) {
            rustc.arg(format!(
                "--extern={name}={}",
                Self::newest(libraries, &format!("lib{name}-"), ".rlib").display()
            ));
        }
        self.finish(rustc, "").1
    }

    /// What a program of the last batch has printed, and whether it ended well.
    pub fn run(&self, program: &Program, calls: &str) -> (String, Result<(), String>) {
        let file = self.folder.join("batch");
        let mut batch = self
            .target
            .as_ref()
            .map_or_else(|| Command::new(&file), |target| target.command(&file));
        batch.arg(program.seed.to_string());
        self.finish(batch, calls)
    }

    fn write(&self, name: &str, text: &str) {
        fs::write(self.folder.join(name), text).expect("a file of the batch");
    }

    fn finish(&self, mut command: Command, input: &str) -> (String, Result<(), String>) {
        self.write("input", input);
        let [output, errors] =
            ["output", "errors"].map(|name| File::create(self.folder.join(name)).expect("a log"));
        command
            .stdin(File::open(self.folder.join("input")).expect("the input"))
            .stdout(output)
            .stderr(errors);
        let (mut child, start) = (command.spawn().expect("a process"), Instant::now());
        while child.try_wait().expect("a status").is_none() && start.elapsed() < PATIENCE {
            std::thread::sleep(Duration::from_millis(5));
        }
        let status = child.kill().and_then(|()| child.wait()).expect("a status");
        let [output, errors] = ["output", "errors"]
            .map(|name| fs::read_to_string(self.folder.join(name)).expect("a log"));
        (
            output,
            if status.success() {
                Ok(())
            } else {
                Err(format!("{errors}{status} after {:.0?}", start.elapsed()))
            },
        )
    }
}

impl Drop for Workshop {
    fn drop(&mut self) {
        let _ = fs::remove_dir_all(&self.folder);
    }
}

/// The function that calls the plain model at rank 0, the annotated one at 1, and then the
/// derivatives.
fn caller(program: &Program) -> String {
    let list = |borrow: &str, name: &str| match program.length {
        Some(_) => format!("({borrow}call.{name}[..]).try_into().unwrap()"),
        None => format!("{borrow}call.{name}"),
    };
    let mut arguments = format!(
        "{}, call.a, {}, call.c, {}, call.k, &call.env",
        list("&", "x"),
        list("&", "p"),
        list("&", "table")
    );
    if program.has_output {
        arguments += &format!(", {}", list("&mut ", "y"));
    }
    let call = |module: &str, form: &str, extra: &str| match (program.receiver, form) {
        (None, "") => format!("{module}::model({arguments})"),
        (None, _) => format!("{module}::model::{form}({arguments}, {extra})"),
        (Some(_), _) => format!(
            "{{ use {module}::Subject; {}\nlet mut own = subject(call.c, call.k);\n\
             let result = own.model{}{form}({arguments}, {extra}); \
             call.state = state(&own).to_vec(); result }}",
            program.subject(),
            if form.is_empty() { "" } else { "_" },
        ),
    };
    let mut calls = vec![call("plain", "", ""), call("marked", "", "")];
    calls.extend(program.derivatives.iter().map(|name| {
        if *name == crate::nest::THIRD {
            return format!(
                "{{ {}; return Some(Vec::new()) }}",
                program.outermost_call(&arguments)
            );
        }

        let weights = if *name == "vjp" || name.starts_with("weighted") { "&call.w, " } else { "" };
        let direction =
            if matches!(*name, "jvp" | "hvp" | "weighted_hvp") { "&call.v, " } else { "" };
        let result = if name.contains("sparse") { "sparse" } else { "dense" };
        call("marked", &format!("{name}_into"), &format!("{weights}{direction}&mut call.{result}"))
    }));
    let arms: String =
        calls.iter().enumerate().map(|(rank, call)| format!("{rank} => {call},\n")).collect();
    let (float, floats) = (program.float(), program.returned.floats);
    format!(
        "pub fn call(rank: usize, call: &mut Call<{float}>) -> Option<Vec<{float}>> {{\n\
         let result = match rank {{ {arms} _ => unreachable!() }}; Some({floats}) }}"
    )
}
