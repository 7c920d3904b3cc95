[
  (block)
  (loop_block)
  (parameters)
  (arms)
  (constructors)
  (call)
  (tuple)
  (array)
] @indent.begin

[")" "]" "}"] @indent.branch
