% Times simpleNN's own demo, unchanged: octave-cli simplenn_peer.m MATLAB_FOLDER ITERATIONS.
% Prints the seconds of one CG step's product, and of the whole Newton solver.
1;

% The profiler's tree has each function's own time, so a call's whole time is a sum.
function [seconds, calls] = time_in(nodes, table, name, inside)
  seconds = calls = 0;
  for node = nodes(:)'
    named = !isempty(regexp(table(node.Index).FunctionName, ['(^|>)' name '$'], 'once'));
    [below, calls_below] = time_in(node.Children, table, name, inside || named);
    seconds += below + (inside || named) * node.SelfTime;
    calls += calls_below + named * node.NumCalls;
  end
end

words = argv();
cd(words{1});
profile on;
example(['-iter_max ' words{2}]);
profile off;
info = profile('info');
[seconds, calls] = time_in(info.Hierarchical, info.FunctionTable, 'JTBJv', false);
printf('step\t%g\n', seconds / calls);
printf('solver\t%g\n', time_in(info.Hierarchical, info.FunctionTable, 'newton', false));
