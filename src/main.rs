fn main() -> std::process::ExitCode {
    patchgate::run()
}
