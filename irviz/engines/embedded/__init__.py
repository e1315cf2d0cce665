"""The compiler in the `iree-base-compiler` wheel. All but `client` runs in the child process."""
