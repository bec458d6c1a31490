# The hooks are empty, so the main thread needs little stack. Like the peers, it prints nothing.
target_compile_definitions(app PRIVATE APP_MAIN_STACK_BYTES=512 APP_CONSOLE=0 APP_DURATION_MS=${TENTHS}00)
