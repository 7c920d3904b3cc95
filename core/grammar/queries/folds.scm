[
  (block)
  (loop_block)
  (parameters)
  (arms)
  (constructors)
  (call)
  (comment)
  (metadata)
  (tir_function)
] @fold
