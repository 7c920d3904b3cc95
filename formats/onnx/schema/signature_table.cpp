// What ONNX's operators take and give. tests/import/test_signatures.py holds it to the schemas of ONNX and
// ONNX Runtime.
//
// A row is `NAME | OPSETS THAT CHANGE IT | INPUTS | OUTPUTS | ATTRIBUTES | SUMMARY`.
// - `B?` may be left out, and `inputs*` may repeat. `W=0` has the element type of input 0.
// - An attribute's kind is i, f or s for an integer, a float or a string, with another s for a list of them;
//   t for a tensor, g for a graph, and x for any other. `!` requires it, and `=1` is its default.
// - `@11-12` or `@13-` gives the opsets that have an item, unless all do.
#include "formats/onnx/schema/signature.h"

namespace baton::onnx {

const std::string_view kSignatureTable = R"table(
Abs | 1 6 13 | X | Y | consumed_inputs:is@1-5 | The absolute value of each element.
Acos | 7 22 | input | output | | The arc cosine of each element.
Acosh | 9 22 | input | output | | The inverse hyperbolic cosine of each element.
Add | 1 6 7 13 14 | A B=0 | C | axis:i@1-6 broadcast:i=0@1-6 consumed_inputs:is@1-5 | Adds two tensors, element by element with broadcasting.
AffineGrid | 20 | theta size | grid | align_corners:i=0 | The sampling positions that affine matrices give, for `GridSample`.
And | 1 7 | A B=0 | C | axis:i@1-6 broadcast:i=0@1-6 | Logical and, element by element with broadcasting.
ArgMax | 1 11 12 13 | data | reduced | axis:i=0 keepdims:i=1 select_last_index:i=0@12- | The position of the greatest element along an axis.
ArgMin | 1 11 12 13 | data | reduced | axis:i=0 keepdims:i=1 select_last_index:i=0@12- | The position of the least element along an axis.
Asin | 7 22 | input | output | | The arc sine of each element.
Asinh | 9 22 | input | output | | The inverse hyperbolic sine of each element.
Atan | 7 22 | input | output | | The arc tangent of each element.
Atanh | 9 22 | input | output | | The inverse hyperbolic tangent of each element.
Attention | 23 24 25 | Q K=0 V attn_mask? past_key?=0 past_value?=2 nonpad_kv_seqlen?@24- | Y present_key? present_value? qk_matmul_output? | is_causal:i=0 kv_num_heads:i left_window_size:i=-1@25- q_num_heads:i qk_matmul_output_mode:i=0 right_window_size:i=-1@25- scale:f softcap:f=0 softmax_precision:i | Scaled dot-product attention, with optional mask and cache.
AveragePool | 1 7 10 11 19 22 | X | Y | auto_pad:s=NOTSET ceil_mode:i=0@10- count_include_pad:i=0@7- dilations:is@19- kernel_shape:is! pads:is strides:is | The mean of each sliding window.
BatchNormalization | 1 6 7 9 14 15 | X scale B=1 input_mean input_var=3 | Y running_mean? running_var? saved_mean?@1-13 saved_var?@1-13 | consumed_inputs:is!@1-5 epsilon:f=0.00001 is_test:i=0@1-6 momentum:f=0.9 spatial:i=1@1-8 training_mode:i=0@14- | Normalises each channel by its stored mean and variance.
Bernoulli | 15 22 | input | output | dtype:i seed:f | Draws 1 with the probability that each element gives, and otherwise 0.
BitCast | 26 | input | output | to:i! | Reads the same bits as another element type.
BitShift | 11 28 | X Y=0 | Z | direction:s! | Shifts the bits of `X` by `Y`, element by element with broadcasting.
BitwiseAnd | 18 | A B=0 | C | | Bitwise and, element by element with broadcasting.
BitwiseNot | 18 | X | Y | | The bitwise complement of each element.
BitwiseOr | 18 | A B=0 | C | | Bitwise or, element by element with broadcasting.
BitwiseXor | 18 | A B=0 | C | | Bitwise exclusive or, element by element with broadcasting.
BlackmanWindow | 17 | size | output | output_datatype:i=1 periodic:i=1 | A Blackman window of a given length.
Cast | 1 6 9 13 19 21 23 24 25 28 | input | output | round_mode:s=up@24- saturate:i=1@19- to:i! | Converts to the element type whose number is `to`.
CastLike | 15 19 21 23 24 25 | input target_type | output | round_mode:s=up@24- saturate:i=1@19- | Converts to the element type of a second tensor.
CausalConvWithState | 27 29 | input weight=0 bias?=0 past_state?=0 | output present_state | activation:s=none dilation:i=1@29- | A depthwise convolution over past steps, which it carries as state.
Ceil | 1 6 13 | X | Y | consumed_inputs:is@1-5 | Rounds each element up.
Celu | 12 28 | X | Y | alpha:f=1 | `max(0, x) + min(0, alpha * (exp(x / alpha) - 1))`.
CenterCropPad | 18 | input_data shape | output_data | axes:is | Crops or pads evenly on both sides to reach a shape.
Clip | 1 6 11 12 13 | input min?=0@11- max?=0@11- | output | consumed_inputs:is@1-5 max:f@1-10 min:f@1-10 | Holds each element between two bounds.
Col2Im | 18 | input image_shape block_shape | output | dilations:is pads:is strides:is | Sums columns of patches back into an image.
Compress | 9 11 28 | input condition | output | axis:i | Keeps the slices for which a condition holds.
Concat | 1 4 11 13 | inputs*=0 | concat_result | axis:i | Joins tensors along an axis.
ConcatFromSequence | 11 | input_sequence | concat_result | axis:i! new_axis:i=0 | Joins or stacks the tensors of a sequence.
Constant | 1 9 11 12 13 19 21 23 24 25 | | output | sparse_value:x@11- value:t value_float:f@12- value_floats:fs@12- value_int:i@12- value_ints:is@12- value_string:s@12- value_strings:ss@12- | A tensor that an attribute holds. A large one is the argument instead, and lies with the weights.
ConstantOfShape | 9 20 21 23 24 25 | input | output | value:t | A tensor of a given shape, filled with one value.
Conv | 1 11 22 | X W=0 B?=0 | Y | auto_pad:s=NOTSET dilations:is group:i=1 kernel_shape:is pads:is strides:is | Convolves `X`, channels first, with the filters `W`, and adds the bias `B`.
ConvInteger | 10 | x w x_zero_point?=0 w_zero_point?=1 | y | auto_pad:s=NOTSET dilations:is group:i=1 kernel_shape:is pads:is strides:is | A convolution of 8-bit integers that gives its int32 sums.
ConvTranspose | 1 11 22 | X W=0 B?=0 | Y | auto_pad:s=NOTSET dilations:is group:i=1 kernel_shape:is output_padding:is output_shape:is pads:is strides:is | A transposed convolution, which enlarges its input by `strides`.
Cos | 7 22 | input | output | | The cosine of each element.
Cosh | 9 22 | input | output | | The hyperbolic cosine of each element.
CumProd | 26 | x axis | y | exclusive:i=0 reverse:i=0 | Running products along an axis.
CumSum | 11 14 | x axis | y | exclusive:i=0 reverse:i=0 | Running sums along an axis.
DFT | 17 20 | input dft_length? axis?@20- | output | axis:i=1@17-19 inverse:i=0 onesided:i=0 | The discrete Fourier transform along an axis, or its inverse.
DeformConv | 19 22 | X W=0 offset=0 B?=0 mask?=0 | Y | dilations:is group:i=1 kernel_shape:is offset_group:i=1 pads:is strides:is | A convolution that samples at learned offsets.
DepthToSpace | 1 11 13 28 | input | output | blocksize:i! mode:s=DCR@11- | Moves groups of channels into blocks of pixels.
DequantizeLinear | 10 13 19 21 23 24 25 28 | x x_scale x_zero_point?=0 | y | axis:i=1@13- block_size:i=0@21- output_dtype:i=0@23- | `(x - x_zero_point) * x_scale`, as floats.
DequantizePacked | 29 | x | y | format:s! output_dtype:i=1 shape:is! | Dequantises codes that are packed into wider integers.
Det | 11 22 | X | Y | | The determinant of each square matrix.
Div | 1 6 7 13 14 | A B=0 | C | axis:i@1-6 broadcast:i=0@1-6 consumed_inputs:is@1-5 | Divides `A` by `B`, element by element with broadcasting.
Dropout | 1 6 7 10 12 13 22 | data ratio?@12- training_mode?@12- | output mask? | consumed_inputs:is@1-5 is_test:i=0@1-6 ratio:f=0.5@1-11 seed:i@12- | Passes its input on, unless training mode zeroes random elements.
DynamicQuantizeLinear | 11 | x | y y_scale y_zero_point | | Quantises to uint8 by the range of the data, and gives the scale and zero point too.
Einsum | 12 28 | Inputs*=0 | Output | equation:s! | Sums of products, as `equation` describes them.
Elu | 1 6 22 | X | Y | alpha:f=1 consumed_inputs:is@1-5 | `x` if it is positive, and otherwise `alpha * (exp(x) - 1)`.
Equal | 1 7 11 13 19 | A B=0 | C | axis:i@1-6 broadcast:i=0@1-6 | Whether `A` equals `B`, element by element with broadcasting.
Erf | 9 13 | input | output | | The error function of each element.
Exp | 1 6 13 | input | output | consumed_inputs:is@1-5 | The exponential of each element.
Expand | 8 13 | input shape | output | | Broadcasts a tensor against a shape.
Expm1 | 29 | input | output | | `exp(x) - 1`, accurate near zero.
EyeLike | 9 22 | input | output | dtype:i k:i=0 | A matrix of the input's shape with ones on a diagonal.
Flatten | 1 9 11 13 21 23 24 25 | input | output | axis:i=1 | Makes a matrix whose rows are the axes before `axis`.
Floor | 1 6 13 | X | Y | consumed_inputs:is@1-5 | Rounds each element down.
GRU | 1 3 7 14 22 | X W=0 R=0 B?=0 sequence_lens? initial_h?=0 | Y? Y_h? | activation_alpha:fs activation_beta:fs activations:ss clip:f direction:s=forward hidden_size:i layout:i=0@14- linear_before_reset:i=0@3- output_sequence:i=0@1-6 | A layer of gated recurrent units.
Gather | 1 11 13 | data indices | output | axis:i=0 | Picks slices along an axis by their indices.
GatherElements | 11 13 | data indices | output | axis:i=0 | Picks one element along an axis for each index.
GatherND | 11 12 13 29 | data indices | output | batch_dims:i=0@12- | Picks slices by lists of coordinates.
GeGLU | 29 | A B=0 | Y | approximate:s=none | A linear unit that is gated by GELU.
Gelu | 20 | X | Y | approximate:s=none | `x` times the normal distribution's probability below `x`.
Gemm | 1 6 7 9 11 13 29 | A B=0 C?=0 | Y | alpha:f=1 beta:f=1 broadcast:i=0@1-6 transA:i=0 transB:i=0 | `alpha * A * B + beta * C`, where either matrix may be transposed.
GlobalAveragePool | 1 22 | X | Y | | The mean of each channel's whole image.
GlobalLpPool | 1 2 22 | X | Y | p:i=2 | The p-norm of each channel's whole image.
GlobalMaxPool | 1 22 | X | Y | | The greatest element of each channel's whole image.
Greater | 1 7 9 13 | A B=0 | C | axis:i@1-6 broadcast:i=0@1-6 | Whether `A` exceeds `B`, element by element with broadcasting.
GreaterOrEqual | 12 16 | A B=0 | C | | Whether `A` is at least `B`, element by element with broadcasting.
GridSample | 16 20 22 | X grid | Y | align_corners:i=0 mode:s=linear padding_mode:s=zeros | Interpolates an image at the positions in a grid.
GroupNormalization | 18 21 | X scale=0 bias=0 | Y | epsilon:f=0.00001 num_groups:i! stash_type:i=1@21- | Normalises each group of channels within each sample.
GroupedMatMul | 29 | input weights=0 group_indices bias?=0 | output | transB:i=0 | Multiplies each row by the matrix of its group.
HammingWindow | 17 29 | size | output | alpha:f=0.54@29- beta:f=0.46@29- output_datatype:i=1 periodic:i=1 | A Hamming window of a given length.
HannWindow | 17 | size | output | output_datatype:i=1 periodic:i=1 | A Hann window of a given length.
HardSigmoid | 1 6 22 | X | Y | alpha:f=0.2 beta:f=0.5 consumed_inputs:is@1-5 | `alpha * x + beta`, held between 0 and 1.
HardSwish | 14 22 | X | Y | | `x * clip(x / 6 + 0.5, 0, 1)`.
Hardmax | 1 11 13 | input | output | axis:i=-1 | 1 at the first greatest element along an axis, and 0 elsewhere.
Identity | 1 13 14 16 19 21 23 24 25 | input | output | | Passes its input on under another name.
If | 1 11 13 16 19 21 23 24 25 | cond | outputs* | else_branch:g! then_branch:g! | Runs one of two graphs, which are its `fn` arguments.
ImageDecoder | 20 | encoded_stream | image | pixel_format:s=RGB | Decodes the bytes of an image file.
InstanceNormalization | 1 6 22 | input scale=0 B=0 | output | consumed_inputs:is@1-5 epsilon:f=0.00001 | Normalises each channel within each sample.
IsInf | 10 20 | X | Y | detect_negative:i=1 detect_positive:i=1 | Whether each element is infinite.
IsNaN | 9 13 20 | X | Y | | Whether each element is not a number.
LRN | 1 13 | X | Y | alpha:f=0.0001 beta:f=0.75 bias:f=1 size:i! | Divides by a power of the squares in neighbouring channels.
LSTM | 1 7 14 22 | X W=0 R=0 B?=0 sequence_lens? initial_h?=0 initial_c?=0 P?=0 | Y? Y_h? Y_c? | activation_alpha:fs activation_beta:fs activations:ss clip:f direction:s=forward hidden_size:i input_forget:i=0 layout:i=0@14- output_sequence:i=0@1-6 | A layer of long short-term memory cells.
LayerNormalization | 17 | X Scale=0 B?=0 | Y Mean? InvStdDev? | axis:i=-1 epsilon:f=0.00001 stash_type:i=1 | Normalises over the axes from `axis` on, then scales and shifts.
LeakyRelu | 1 6 16 | X | Y | alpha:f=0.01 consumed_inputs:is@1-5 | `x` if it is positive, and otherwise `alpha * x`.
Less | 1 7 9 13 | A B=0 | C | axis:i@1-6 broadcast:i=0@1-6 | Whether `A` is below `B`, element by element with broadcasting.
LessOrEqual | 12 16 | A B=0 | C | | Whether `A` is at most `B`, element by element with broadcasting.
LinearAttention | 27 29 | query key=0 value=0 past_state? decay?=0 beta?=0 | output present_state states?@29- | chunk_size:i=64 kv_num_heads:i! q_num_heads:i! scale:f=0 update_rule:s=gated_delta v_num_heads:i=0@29- | Attention that keeps a running state in place of all earlier keys.
Log | 1 6 13 | input | output | consumed_inputs:is@1-5 | The natural logarithm of each element.
Log1p | 29 | input | output | | `log(1 + x)`, accurate near zero.
LogCumSumExp | 29 | X | Y | axis:i=0 | The logarithm of running sums of exponentials.
LogSoftmax | 1 11 13 | input | output | axis:i=-1 | The logarithm of `Softmax`.
Loop | 1 11 13 16 19 21 23 24 25 | M? cond? v_initial* | v_final_and_scan_outputs* | body:g! | Repeats a graph, its `fn` argument, for a count or while a condition holds.
LpNormalization | 1 22 | input | output | axis:i=-1 p:i=2 | Divides by the p-norm along an axis.
LpPool | 1 2 11 18 22 | X | Y | auto_pad:s=NOTSET ceil_mode:i=0@18- dilations:is@18- kernel_shape:is p:i=2 pads:is strides:is | The p-norm of each sliding window.
MatMul | 1 9 13 | A B=0 | Y | | The matrix product, whose leading axes broadcast.
MatMulInteger | 10 | A B a_zero_point?=0 b_zero_point?=1 | Y | | A matrix product of 8-bit integers that gives its int32 sums.
Max | 1 6 8 12 13 | data_0*=0 | max | consumed_inputs:is@1-5 | The greatest of several tensors, element by element with broadcasting.
MaxPool | 1 8 10 11 12 22 | X | Y Indices?@8- | auto_pad:s=NOTSET ceil_mode:i=0@10- dilations:is@10- kernel_shape:is! pads:is storage_order:i=0@8- strides:is | The greatest element of each sliding window, and optionally its index.
MaxRoiPool | 1 22 | X rois=0 | Y | pooled_shape:is! spatial_scale:f=1 | The greatest element in each bin of each region.
MaxUnpool | 9 11 22 | X I output_shape?=1 | output | kernel_shape:is! pads:is strides:is | Puts pooled values back at their indices, among zeros.
Mean | 1 6 8 13 | data_0*=0 | mean | consumed_inputs:is@1-5 | The mean of several tensors, element by element with broadcasting.
MeanVarianceNormalization | 9 13 29 | X | Y | axes:is epsilon:f=0.000000001@29- | Gives zero mean and unit variance over some axes.
MelWeightMatrix | 17 | num_mel_bins dft_length=0 sample_rate=0 lower_edge_hertz upper_edge_hertz=3 | output | output_datatype:i=1 | The matrix that maps a spectrum to mel bands.
Min | 1 6 8 12 13 | data_0*=0 | min | consumed_inputs:is@1-5 | The least of several tensors, element by element with broadcasting.
Mish | 18 22 | X | Y | | `x * tanh(softplus(x))`.
Mod | 10 13 28 | A B=0 | C | fmod:i=0 | The remainder of `A` over `B`, element by element with broadcasting.
Mul | 1 6 7 13 14 | A B=0 | C | axis:i@1-6 broadcast:i=0@1-6 consumed_inputs:is@1-5 | Multiplies two tensors, element by element with broadcasting.
Multinomial | 7 22 | input | output | dtype:i=6 sample_size:i=1 seed:f | Draws classes by their unnormalised log-probabilities.
Neg | 1 6 13 | X | Y | consumed_inputs:is@1-5 | The negative of each element.
NegativeLogLikelihoodLoss | 12 13 22 | input target weight?=0 | loss | ignore_index:i reduction:s=mean | The negated log-probability of each target class.
NonMaxSuppression | 10 11 | boxes scores max_output_boxes_per_class? iou_threshold? score_threshold? | selected_indices | center_point_box:i=0 | Picks boxes by score, dropping those that overlap a better one.
NonZero | 9 13 | X | Y | | The coordinates of the elements that are not zero.
Not | 1 | X | Y | | The logical opposite of each element.
OneHot | 9 11 28 | indices depth values | output | axis:i=-1 | Marks each index along a new axis.
Optional | 15 28 | input? | output | type:x | Wraps a value as an optional one, or makes an empty one.
OptionalGetElement | 15 18 28 | input | output | | The value within an optional one.
OptionalHasElement | 15 18 28 | input? | output | | Whether an optional value is there.
Or | 1 7 | A B=0 | C | axis:i@1-6 broadcast:i=0@1-6 | Logical or, element by element with broadcasting.
PRelu | 1 6 7 9 16 | X slope=0 | Y | consumed_inputs:is@1-5 | `x` if it is positive, and otherwise `slope * x`.
Pack | 29 | X | Y | axis:i=-1 bits:i group_size:i output_type:i=2 radix:i | Packs narrow codes into wider integers.
Pad | 1 2 11 13 18 19 21 23 24 25 | data pads@11- constant_value?=0@11- axes?@18- | output | mode:s=constant paddings:is!@1-1 pads:is!@2-10 value:f=0@1-10 | Extends or crops the ends of axes.
Pow | 1 7 12 13 15 | X Y | Z | axis:i@1-6 broadcast:i=0@1-6 | Raises `X` to the power `Y`, element by element with broadcasting.
QLinearConv | 10 | x x_scale x_zero_point=0 w w_scale w_zero_point=3 y_scale y_zero_point B? | y | auto_pad:s=NOTSET dilations:is group:i=1 kernel_shape:is pads:is strides:is | A convolution whose inputs and result are quantised.
QLinearMatMul | 10 21 | a a_scale a_zero_point=0 b b_scale b_zero_point=3 y_scale y_zero_point | y | | A matrix product whose inputs and result are quantised.
QuantizeLinear | 10 13 19 21 23 24 25 28 | x y_scale y_zero_point? | y | axis:i=1@13- block_size:i=0@21- output_dtype:i=0@21- precision:i=0@23- saturate:i=1@19- | `round(x / y_scale) + y_zero_point`, saturated to a narrow type.
RMSNormalization | 23 | X scale | Y | axis:i=-1 epsilon:f=0.00001 stash_type:i=1 | Divides by the root mean square over the axes from `axis` on, then scales.
RNN | 1 7 14 22 | X W=0 R=0 B?=0 sequence_lens? initial_h?=0 | Y? Y_h? | activation_alpha:fs activation_beta:fs activations:ss clip:f direction:s=forward hidden_size:i layout:i=0@14- output_sequence:i=0@1-6 | A layer of plain recurrent cells.
RandomNormal | 1 22 | | output | dtype:i=1 mean:f=0 scale:f=1 seed:f shape:is! | Draws a tensor from a normal distribution.
RandomNormalLike | 1 22 | input | output | dtype:i mean:f=0 scale:f=1 seed:f | Draws a tensor of the input's shape from a normal distribution.
RandomUniform | 1 22 | | output | dtype:i=1 high:f=1 low:f=0 seed:f shape:is! | Draws a tensor evenly from an interval.
RandomUniformLike | 1 22 | input | output | dtype:i high:f=1 low:f=0 seed:f | Draws a tensor of the input's shape evenly from an interval.
Range | 11 27 | start limit=0 delta=0 | output | stash_type:i=1@27- | The numbers from `start` up to `limit` in steps of `delta`.
Reciprocal | 1 6 13 | X | Y | consumed_inputs:is@1-5 | The reciprocal of each element.
ReduceL1 | 1 11 13 18 | data axes?@18- | reduced | axes:is@1-17 keepdims:i=1 noop_with_empty_axes:i=0@18- | The sum of absolute values over some axes.
ReduceL2 | 1 11 13 18 | data axes?@18- | reduced | axes:is@1-17 keepdims:i=1 noop_with_empty_axes:i=0@18- | The Euclidean norm over some axes.
ReduceLogSum | 1 11 13 18 28 | data axes?@18- | reduced | axes:is@1-17 keepdims:i=1 noop_with_empty_axes:i=0@18- | The logarithm of the sum over some axes.
ReduceLogSumExp | 1 11 13 18 28 | data axes?@18- | reduced | axes:is@1-17 keepdims:i=1 noop_with_empty_axes:i=0@18- | The logarithm of the sum of exponentials over some axes.
ReduceMax | 1 11 12 13 18 20 | data axes?@18- | reduced | axes:is@1-17 keepdims:i=1 noop_with_empty_axes:i=0@18- | The greatest element over some axes.
ReduceMean | 1 11 13 18 | data axes?@18- | reduced | axes:is@1-17 keepdims:i=1 noop_with_empty_axes:i=0@18- | The mean over some axes.
ReduceMin | 1 11 12 13 18 20 | data axes?@18- | reduced | axes:is@1-17 keepdims:i=1 noop_with_empty_axes:i=0@18- | The least element over some axes.
ReduceProd | 1 11 13 18 | data axes?@18- | reduced | axes:is@1-17 keepdims:i=1 noop_with_empty_axes:i=0@18- | The product over some axes.
ReduceSum | 1 11 13 | data axes?@13- | reduced | axes:is@1-12 keepdims:i=1 noop_with_empty_axes:i=0@13- | The sum over some axes.
ReduceSumSquare | 1 11 13 18 | data axes?@18- | reduced | axes:is@1-17 keepdims:i=1 noop_with_empty_axes:i=0@18- | The sum of squares over some axes.
RegexFullMatch | 20 | X | Y | pattern:s | Whether each string matches a pattern.
Relu | 1 6 13 14 | X | Y | consumed_inputs:is@1-5 | `max(x, 0)`.
Reshape | 1 5 13 14 19 21 23 24 25 | data shape@5- | reshaped | allowzero:i=0@14- consumed_inputs:is@1-4 shape:is@1-4 | The same elements in another shape. An extent of -1 is worked out, and 0 copies the input's.
Resize | 10 11 13 18 19 | X roi? scales?@11- sizes?@11- | Y | antialias:i=0@18- axes:is@18- coordinate_transformation_mode:s=half_pixel@11- cubic_coeff_a:f=-0.75@11- exclude_outside:i=0@11- extrapolation_value:f=0@11- keep_aspect_ratio_policy:s=stretch@18- mode:s=nearest nearest_mode:s=round_prefer_floor@11- | Interpolates to other sizes, given as scales or as extents.
ReverseSequence | 10 28 | input sequence_lens | Y | batch_axis:i=1 time_axis:i=0 | Reverses the first steps of each sample.
RoiAlign | 10 16 22 | X rois=0 batch_indices | Y | coordinate_transformation_mode:s=half_pixel@16- mode:s=avg output_height:i=1 output_width:i=1 sampling_ratio:i=0 spatial_scale:f=1 | Pools interpolated samples in each bin of each region.
RotaryEmbedding | 23 | X cos_cache=0 sin_cache=0 position_ids? | Y | interleaved:i=0 num_heads:i rotary_embedding_dim:i=0 | Rotates pairs of features by angles that depend on the position.
Round | 11 22 | X | Y | | Rounds each element to the nearest whole number, and ties to the even one.
STFT | 17 | signal frame_step window?=0 frame_length?=1 | output | onesided:i=1 | The Fourier transforms of overlapping frames of a signal.
Scan | 8 9 11 16 19 21 23 24 25 | initial_state_and_scan_inputs* initial_state_and_scan_inputs*@8-8 | final_state_and_scan_outputs* | body:g! directions:is@8-8 num_scan_inputs:i! scan_input_axes:is@9- scan_input_directions:is@9- scan_output_axes:is@9- scan_output_directions:is@9- | Runs a graph, its `fn` argument, over slices of tensors while carrying state.
Scatter | 9 11 | data indices updates=0 | output | axis:i=0 | The older name of `ScatterElements`.
ScatterElements | 11 13 16 18 29 | data indices updates=0 | output | axis:i=0 reduction:s=none@16- | A copy in which one element along an axis is updated for each index.
ScatterND | 11 13 16 18 29 | data indices updates=0 | output | reduction:s=none@16- | A copy in which the slices at lists of coordinates are updated.
Selu | 1 6 22 | X | Y | alpha:f=1.6732632 consumed_inputs:is@1-5 gamma:f=1.050701 | `gamma` times `Elu`.
SequenceAt | 11 | input_sequence position | tensor | | The tensor at a position in a sequence.
SequenceConstruct | 11 | inputs*=0 | output_sequence | | A sequence of the given tensors.
SequenceEmpty | 11 | | output | dtype:i | A sequence without tensors.
SequenceErase | 11 | input_sequence position? | output_sequence | | The sequence without the tensor at a position, by default the last.
SequenceInsert | 11 | input_sequence tensor position? | output_sequence | | The sequence with one more tensor, by default at its end.
SequenceLength | 11 | input_sequence | length | | The number of tensors in a sequence.
SequenceMap | 17 | input_sequence additional_inputs* | out_sequence* | body:g! | Runs a graph, its `fn` argument, on each tensor of sequences.
Shape | 1 13 15 19 21 23 24 25 | data | shape | end:i@15- start:i=0@15- | The extents of a tensor, as a vector of int64.
Shrink | 9 | input | output | bias:f=0 lambd:f=0.5 | Zeroes the elements within `lambd` of zero, and moves the others towards it by `bias`.
Sigmoid | 1 6 13 | X | Y | consumed_inputs:is@1-5 | The logistic function of each element.
Sign | 9 13 | input | output | | The sign of each element.
SimplifiedLayerNormalization | 1 | X scale | Y inv_std_var? | axis:i=-1 epsilon:f=0.00001 stash_type:i=1 | ONNX Runtime's form of `RMSNormalization`.
Sin | 7 22 | input | output | | The sine of each element.
Sinh | 9 22 | input | output | | The hyperbolic sine of each element.
Size | 1 13 19 21 23 24 25 | data | size | | The number of elements.
Slice | 1 10 11 13 | data starts@10- ends=1@10- axes?=1@10- steps?=1@10- | output | axes:is@1-9 ends:is!@1-9 starts:is!@1-9 | Takes a range, with a step, along some axes.
Softmax | 1 11 13 | input | output | axis:i=-1 | Exponentials that are scaled to sum to 1 along an axis.
SoftmaxCrossEntropyLoss | 12 13 | scores labels weights?=0 | output log_prob? | ignore_index:i reduction:s=mean | The cross entropy between the softmax of scores and the target classes.
Softplus | 1 22 | X | Y | | `log(1 + exp(x))`.
Softsign | 1 22 | input | output | | `x / (1 + abs(x))`.
SpaceToDepth | 1 13 28 | input | output | blocksize:i! mode:s=DCR@28- | Moves blocks of pixels into channels.
Split | 1 2 11 13 18 | input split?@13- | outputs* | axis:i=0 num_outputs:i@18- split:is@1-12 | Cuts a tensor along an axis into as many parts as it has outputs.
SplitToSequence | 11 24 | input split? | output_sequence | axis:i=0 keepdims:i=1 | Cuts a tensor along an axis into a sequence.
Sqrt | 1 6 13 | X | Y | consumed_inputs:is@1-5 | The square root of each element.
Squeeze | 1 11 13 21 23 24 25 | data axes?@13- | squeezed | axes:is@1-12 | Removes axes of extent 1.
StringConcat | 20 | X Y=0 | Z | | Joins strings, element by element.
StringNormalizer | 10 | X | Y | case_change_action:s=NONE is_case_sensitive:i=0 locale:s stopwords:ss | Drops stop words and changes case.
StringSplit | 20 | X | Y Z | delimiter:s maxsplit:i | Cuts each string at a delimiter.
Sub | 1 6 7 13 14 | A B=0 | C | axis:i@1-6 broadcast:i=0@1-6 consumed_inputs:is@1-5 | Subtracts `B` from `A`, element by element with broadcasting.
Sum | 1 6 8 13 | data_0*=0 | sum | consumed_inputs:is@1-5 | The sum of several tensors, element by element with broadcasting.
SwiGLU | 28 | A B=0 | Y | alpha:f=1 | A linear unit that is gated by Swish.
Swish | 24 | X | Y | alpha:f=1 | `x * sigmoid(alpha * x)`.
Tan | 7 22 | input | output | | The tangent of each element.
Tanh | 1 6 13 | input | output | consumed_inputs:is@1-5 | The hyperbolic tangent of each element.
TensorScatter | 24 | past_cache update=0 write_indices? | present_cache | axis:i=-2 mode:s=linear | Writes new steps into a cache.
TfIdfVectorizer | 9 | X | Y | max_gram_length:i! max_skip_count:i! min_gram_length:i! mode:s! ngram_counts:is! ngram_indexes:is! pool_int64s:is pool_strings:ss weights:fs | Counts and weighs n-grams.
ThresholdedRelu | 10 22 | X | Y | alpha:f=1 | `x` if it exceeds `alpha`, and otherwise 0.
Tile | 1 6 13 | input repeats axis=0@1-5 | output | | Repeats a tensor along each axis.
TopK | 1 10 11 24 | X K@10- | Values Indices | axis:i=-1 k:i!@1-9 largest:i=1@11- sorted:i=1@11- | The `K` greatest or least elements along an axis, and their indices.
Transpose | 1 13 21 23 24 25 | data | transposed | perm:is | Reorders the axes.
Trilu | 14 | input k? | output | upper:i=1 | Keeps the upper or lower triangle of each matrix.
Unique | 11 28 | X | Y indices? inverse_indices? counts? | axis:i sorted:i=1 | The distinct elements or slices, with their indices and counts.
Unpack | 29 | X count | Y | axis:i=-1 bits:i group_size:i radix:i | Unpacks narrow codes from wider integers.
Unsqueeze | 1 11 13 21 23 24 25 | data axes@13- | expanded | axes:is!@1-12 | Inserts axes of extent 1.
Upsample | 1 7 9 10 | X scales@9- | Y | height_scale:f!@1-6 mode:s=nearest scales:fs!@7-8 width_scale:f!@1-6 | The older form of `Resize`.
Where | 9 16 | condition X Y=1 | output | | Takes `X` where the condition holds and `Y` elsewhere, element by element with broadcasting.
Xor | 1 7 | A B=0 | C | axis:i@1-6 broadcast:i=0@1-6 | Logical exclusive or, element by element with broadcasting.
ai.onnx.ml.ArrayFeatureExtractor | 1 | X Y | Z | | Picks elements along the last axis.
com.microsoft.Attention | 1 | input weights=0 bias?=0 mask_index? past?=0 attention_bias?=0 past_sequence_length?=3 | output present? | do_rotary:i mask_filter_value:f num_heads:i! past_present_share_buffer:i qkv_hidden_sizes:is rotary_embedding_dim:i scale:f unidirectional:i=0 | Projects its input to queries, keys and values, and runs multi-head attention.
com.microsoft.BiasAdd | 1 | X bias=0 skip=0 | Y | | Adds a bias and a residual.
com.microsoft.BiasGelu | 1 | A B=0 | C | | `Gelu` after adding a bias.
com.microsoft.BiasSplitGelu | 1 | X bias=0 | Y | | Adds a bias, and gates one half of the features by GELU of the other.
com.microsoft.DequantizeLinear | 1 | x x_scale x_zero_point?=0 | y | axis:i | ONNX Runtime's form of `DequantizeLinear`.
com.microsoft.DynamicQuantizeLSTM | 1 | X W R=1 B?=0 sequence_lens? initial_h?=0 initial_c?=0 P?=0 W_scale=0 W_zero_point=1 R_scale=0 R_zero_point=1 | Y? Y_h? Y_c? | activation_alpha:fs activation_beta:fs activations:ss clip:f direction:s=forward hidden_size:i input_forget:i=0 | An `LSTM` with 8-bit weights, which quantises its inputs as it runs.
com.microsoft.DynamicQuantizeMatMul | 1 | A B b_scale=0 b_zero_point?=1 bias?=0 | Y | | Quantises `A` by its range, and multiplies it by 8-bit weights.
com.microsoft.EmbedLayerNormalization | 1 | input_ids segment_ids?=0 word_embedding position_embedding=2 segment_embedding?=2 gamma=2 beta=2 mask?=0 position_ids?=0 | output mask_index? embedding_sum? | epsilon:f=0.000000000001 mask_index_type:i | Sums word, position and segment embeddings, and normalises them.
com.microsoft.FastGelu | 1 | X bias?=0 | Y | | The tanh form of `Gelu`, after an optional bias.
com.microsoft.FusedConv | 1 | X W=0 B?=0 Z?=0 | Y | activation:s activation_params:fs auto_pad:s=NOTSET dilations:is group:i=1 kernel_shape:is pads:is strides:is | `Conv`, an optional residual, and an activation.
com.microsoft.FusedGemm | 1 | A B=0 C?=0 | Y | activation:s activation_alpha:f activation_beta:f activation_gamma:f alpha:f=1 beta:f=1 transA:i=0 transB:i=0 | `Gemm` followed by an activation.
com.microsoft.FusedMatMul | 1 | A B=0 | Y | alpha:f=1 transA:i=0 transB:i=0 transBatchA:i=0 transBatchB:i=0 | `MatMul` with transposes and a factor.
com.microsoft.GatedAdd | 1 | X Y=0 gate=0 gate_weight?=0 | output | | Adds a gated tensor to another.
com.microsoft.GatedRMSNorm | 1 | X scale=0 gate=0 | Y | activation:s=silu epsilon:f=0.00001 | `RMSNormalization` with a gate.
com.microsoft.GatherBlockQuantized | 1 | data indices scales zero_points?=0 | output | bits:i=4 block_size:i=128 gather_axis:i=0 quantize_axis:i=1 | `Gather` from a table that is quantised in blocks.
com.microsoft.Gelu | 1 | X | Y | | ONNX Runtime's form of `Gelu`.
com.microsoft.GemmFastGelu | 1 | X W=0 bias?=0 | Y | | A matrix product followed by `FastGelu`.
com.microsoft.GroupNorm | 1 | X gamma beta=1 | Y | activation:i! channels_last:i=1 epsilon:f=0.00001 groups:i! | Group normalisation with an optional Swish, by default with the channels last.
com.microsoft.GroupQueryAttention | 1 | query key?=0 value?=0 past_key? past_value?=3 seqlens_k total_sequence_length=5 cos_cache?=0 sin_cache?=0 position_ids? attention_bias?=0 head_sink?=0 k_scale? v_scale?=12 q_norm_weight?=0 k_norm_weight?=0 query_seqlens?=5 | output present_key? present_value? output_qk? | causal:i=1 do_rotary:i k_norm_epsilon:f k_quant_type:s=NONE kv_cache_bit_width:i kv_num_heads:i! local_window_size:i=-1 num_heads:i! q_norm_epsilon:f qk_norm_epsilon:f=0.000001 qk_output:i=0 rotary_interleaved:i scale:f sliding_window_cache:i=0 smooth_softmax:i=-1 softcap:f v_quant_type:s=NONE | Causal attention over a cache, in which groups of heads share keys and values.
com.microsoft.MatMulBnb4 | 1 | A B absmax=0 | Y | K:i! N:i! block_size:i! quant_type:i! training_mode:i=0 transB:i=1 | Multiplies by weights in the 4-bit floats of bitsandbytes.
com.microsoft.MatMulIntegerToFloat | 1 | A B a_scale b_scale=2 a_zero_point?=0 b_zero_point?=1 bias?=2 | Y | | `MatMulInteger`, scaled to floats.
com.microsoft.MatMulNBits | 1 | A B scales=0 zero_points? g_idx? bias?=0 | Y | K:i! N:i! accuracy_level:i=0 bits:i=4 block_size:i! weight_prepacked:i=0 | Multiplies by weights that are quantised in blocks to a few bits.
com.microsoft.MultiHeadAttention | 1 | query key?=0 value?=0 bias?=0 key_padding_mask? attention_bias?=0 past_key?=0 past_value?=0 past_sequence_length?=4 cache_indirection?=4 | output present_key? present_value? qk? | mask_filter_value:f num_heads:i! scale:f unidirectional:i=0 | Multi-head attention on given queries, keys and values.
com.microsoft.NhwcConv | 1 | X W=0 B?=0 | Y | auto_pad:s=NOTSET dilations:is group:i=1 kernel_shape:is pads:is strides:is | `Conv` with the channels last.
com.microsoft.NhwcMaxPool | 1 | x | y | auto_pad:s=NOTSET ceil_mode:i=0 dilations:is kernel_shape:is! pads:is strides:is | `MaxPool` of 8-bit integers with the channels last.
com.microsoft.QAttention | 1 | input weight bias input_scale=2 weight_scale=2 mask_index? input_zero_point?=0 weight_zero_point?=1 past?=2 | output present? | do_rotary:i mask_filter_value:f num_heads:i! past_present_share_buffer:i scale:f unidirectional:i=0 | `Attention` with a quantised projection.
com.microsoft.QEmbedLayerNormalization | 1 | input_ids segment_ids?=0 word_embedding_quant position_embedding_quant=2 segment_embedding?=2 gamma_quant=2 beta_quant=2 mask?=0 word_embedding_scale position_embedding_scale=8 segment_embedding_scale?=8 gamma_scale=8 beta_scale=8 word_embedding_zero_point=2 position_embedding_zero_point=2 segment_embedding_zero_point?=2 gamma_zero_point=2 beta_zero_point=2 | layernorm_out mask_index_out | epsilon:f=0.000000000001 | `EmbedLayerNormalization` with quantised tables.
com.microsoft.QGemm | 1 | A a_scale a_zero_point=0 B b_scale=1 b_zero_point=3 C? y_scale?=1 y_zero_point? | Y | alpha:f=1 transA:i=0 transB:i=0 | `Gemm` on quantised values.
com.microsoft.QLinearAdd | 1 | A A_scale A_zero_point?=0 B=0 B_scale B_zero_point?=0 C_scale C_zero_point?=0 | C | | `Add` on quantised values.
com.microsoft.QLinearAveragePool | 1 | X x_scale x_zero_point?=0 y_scale y_zero_point?=0 | Y | auto_pad:s=NOTSET ceil_mode:i=0 channels_last:i=0 count_include_pad:i=0 kernel_shape:is! pads:is strides:is | `AveragePool` on quantised values.
com.microsoft.QLinearConcat | 1 | Y_scale Y_zero_point inputs* | Y | axis:i! | `Concat` on quantised values.
com.microsoft.QLinearConv | 1 | x x_scale x_zero_point=0 w w_scale w_zero_point=3 y_scale y_zero_point B? | y | auto_pad:s=NOTSET channels_last:i=0 dilations:is group:i=1 kernel_shape:is pads:is strides:is | `Conv` on quantised values.
com.microsoft.QLinearGlobalAveragePool | 1 | X x_scale x_zero_point=0 y_scale y_zero_point=0 | Y | channels_last:i=0 | `GlobalAveragePool` on quantised values.
com.microsoft.QLinearLeakyRelu | 1 | X X_scale X_zero_point?=0 Y_scale Y_zero_point?=0 | Y | alpha:f=0.01 | `LeakyRelu` on quantised values.
com.microsoft.QLinearMul | 1 | A A_scale A_zero_point?=0 B=0 B_scale B_zero_point?=0 C_scale C_zero_point?=0 | C | | `Mul` on quantised values.
com.microsoft.QLinearReduceMean | 1 | data data_scale data_zero_point?=0 reduced_scale reduced_zero_point?=0 | reduced | axes:is! keepdims:i! | `ReduceMean` on quantised values.
com.microsoft.QLinearSigmoid | 1 | X X_scale X_zero_point?=0 Y_scale Y_zero_point?=0 | Y | | `Sigmoid` on quantised values.
com.microsoft.QLinearSoftmax | 1 | X X_scale x_zero_point?=0 y_scale y_zero_point=0 | Y | axis:i=-1 opset:i! | `Softmax` on quantised values.
com.microsoft.QLinearWhere | 1 | condition X x_scale x_zero_point=1 Y=1 y_scale=2 y_zero_point=1 z_scale=2 z_zero_point=1 | Z | | `Where` on quantised values.
com.microsoft.QuantizeLinear | 1 | x y_scale=0 y_zero_point? | y | axis:i | ONNX Runtime's form of `QuantizeLinear`.
com.microsoft.QuickGelu | 1 | X | Y | alpha:f=1.702 | `x * sigmoid(alpha * x)`.
com.microsoft.RotaryEmbedding | 1 | input position_ids cos_cache=0 sin_cache=0 | output | interleaved:i is_packed_batching:i num_heads:i rotary_embedding_dim:i scale:f | ONNX Runtime's form of `RotaryEmbedding`.
com.microsoft.SkipGroupNorm | 1 | X gamma beta=1 skip=0 bias?=0 | Y S? | activation:i! channels_last:i=1 epsilon:f=0.00001 groups:i! | `GroupNorm` after adding a residual.
com.microsoft.SkipLayerNormalization | 1 | input skip=0 gamma=0 beta?=0 bias?=0 | output mean? inv_std_var? input_skip_bias_sum? | epsilon:f=0.000000000001 | `LayerNormalization` after adding a residual.
com.microsoft.SkipSimplifiedLayerNormalization | 1 | input skip=0 gamma=0 bias?=0 | output mean? inv_std_var? input_skip_bias_sum? | epsilon:f=0.000000000001 | `RMSNormalization` after adding a residual.
com.microsoft.TransposeMatMul | 1 | A B=0 | Y | alpha:f=1 transA:i=0 transB:i=0 | The older name of `FusedMatMul`.
)table";

}  // namespace baton::onnx
