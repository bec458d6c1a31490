# Gives the targets freertos_kernel and hemiola_board, which the port links to.
set(FREERTOS_KERNEL_PATH "$ENV{FREERTOS_KERNEL_PATH}" CACHE PATH "The FreeRTOS kernel's sources")
set(HEMIOLA_CORES 2 CACHE STRING "How many of the board's two cores the kernel uses")
option(HEMIOLA_TICK_ONLY "Use only SysTick, as a board with one core and no spare timer would" OFF)

set(kernel ${FREERTOS_KERNEL_PATH})
if(NOT EXISTS ${kernel}/tasks.c)
    message(FATAL_ERROR "Set FREERTOS_KERNEL_PATH to the folder of the FreeRTOS kernel, which holds tasks.c")
endif()
if(NOT HEMIOLA_CORES MATCHES "^[12]$" OR (HEMIOLA_TICK_ONLY AND HEMIOLA_CORES EQUAL 2))
    message(FATAL_ERROR "HEMIOLA_CORES must be 1 or 2, and 1 with HEMIOLA_TICK_ONLY")
endif()

# The kernel has ports of its own for one core, and none for this board's two.
if(HEMIOLA_CORES EQUAL 2)
    set(kernel_port ${CMAKE_CURRENT_SOURCE_DIR}/smp)
elseif(HEMIOLA_PROCESSOR STREQUAL cortex-m0plus)
    set(kernel_port ${kernel}/portable/GCC/ARM_CM0)
else()
    set(kernel_port ${kernel}/portable/GCC/ARM_CM33_NTZ/non_secure)
endif()
string(REGEX REPLACE "([][*?])" "[\\1]" literal_port "${kernel_port}")
file(GLOB kernel_port_sources "${literal_port}/*.c")

set(kernel_sources tasks.c list.c queue.c event_groups.c stream_buffer.c portable/MemMang/heap_4.c)
list(TRANSFORM kernel_sources PREPEND ${kernel}/)
add_library(freertos_kernel STATIC ${kernel_sources} ${kernel_port_sources})
target_include_directories(freertos_kernel SYSTEM PUBLIC ${kernel}/include ${kernel_port})
target_include_directories(freertos_kernel PUBLIC . ../../include)
target_compile_definitions(freertos_kernel PUBLIC configNUMBER_OF_CORES=${HEMIOLA_CORES}
    $<$<BOOL:${HEMIOLA_TICK_ONLY}>:AN521_TICK_ONLY>)

add_library(hemiola_board STATIC start.c host.c lock.c timer.c ../cortex-m/processor.c
    $<IF:$<BOOL:${HEMIOLA_TICK_ONLY}>,../cortex-m/systick.c,clock.c>)
target_compile_definitions(hemiola_board INTERFACE HM_BOARD_EMULATED)
target_link_libraries(hemiola_board PUBLIC freertos_kernel)
target_link_libraries(freertos_kernel INTERFACE hemiola_board)
target_link_options(hemiola_board INTERFACE
    -nostartfiles -T${CMAKE_CURRENT_SOURCE_DIR}/memory.ld LINKER:--gc-sections)

# Linking to this runs main() in a task, as a program for Linux expects.
add_library(hemiola_main_task INTERFACE)
target_link_options(hemiola_main_task INTERFACE LINKER:--defsym=an521_enter=an521_main_in_a_task
    LINKER:--undefined=an521_main_in_a_task)
