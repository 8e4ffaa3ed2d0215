#!/usr/bin/env escript
%% Runs one example of Debian's erlang-cl in the current folder, and checks what it returns.

main([Example]) ->
    %% The examples expect to lie inside the library's folder, and Debian moves them out.
    ok = file:make_dir("cl"),
    [ok = file:make_symlink(filename:join(code:lib_dir(cl), Part), "cl/" ++ Part)
     || Part <- ["ebin", "include", "priv"]],
    ok = file:make_symlink("/usr/share/doc/erlang-cl/examples", "cl/examples"),
    true = code:replace_path(cl, filename:absname("cl/ebin")),
    {ok, Module, Code} = compile:file("cl/examples/" ++ Example, [binary, report_errors, {i, "cl/ebin"}]),
    {module, Module} = code:load_binary(Module, Example, Code),
    check(Module).

check(cl_map) ->
    Expected = [float(X * X + 1) || X <- lists:seq(1, 1024)],
    Expected = cl_map:test();
check(cl_mul) ->
    %% The example multiplies by the identity.
    Matrices = << <<X:32/native-float>> || X <- lists:seq(1, 64) >>,
    {ok, Matrices} = cl_mul:run(Matrices, all);
check(Module) ->
    Module:test().
