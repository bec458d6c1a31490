# Gives the target hemiola_board and, unless the project is for bare metal, freertos_kernel.
# docs/porting.md lists the variables by which a generated project says what it needs.
set(FREERTOS_KERNEL_PATH "$ENV{FREERTOS_KERNEL_PATH}" CACHE PATH "The FreeRTOS kernel's sources")
set(HEMIOLA_CORES 2 CACHE STRING "How many of the board's two cores the kernel uses")
option(HEMIOLA_TICK_ONLY "Use only SysTick, as a board with one core and no spare timer would" OFF)

if(HEMIOLA_PLAN_CORES GREATER 2)
    message(FATAL_ERROR "The plan has ${HEMIOLA_PLAN_CORES} cores, and the board has 2")
endif()
if(NOT HEMIOLA_CORES MATCHES "^[12]$" OR (HEMIOLA_TICK_ONLY AND (HEMIOLA_CORES EQUAL 2 OR HEMIOLA_BARE_METAL
        OR DEFINED HEMIOLA_IMAGE)))
    message(FATAL_ERROR "HEMIOLA_CORES must be 1 or 2. HEMIOLA_TICK_ONLY needs a kernel, and 1")
endif()

# What the board's files, the kernel and the program must all be compiled with.
add_library(an521_settings INTERFACE)
target_include_directories(an521_settings INTERFACE . ../../include)
set(settings $<$<BOOL:${HEMIOLA_TICK_ONLY}>:AN521_TICK_ONLY>)
set(sources start.c host.c lock.c timer.c ../cortex-m/processor.c
    $<IF:$<BOOL:${HEMIOLA_TICK_ONLY}>,../cortex-m/systick.c,clock.c>)
set(kernel_cores ${HEMIOLA_CORES})
set(cores ${HEMIOLA_CORES})
if(HEMIOLA_BARE_METAL OR DEFINED HEMIOLA_IMAGE)
    set(kernel_cores 1)
    set(cores ${HEMIOLA_PLAN_CORES})
    list(APPEND settings AN521_CORES=${cores})
endif()
if(cores EQUAL 2)
    list(APPEND sources smp/turns.c)
endif()
if(HEMIOLA_STACK_BYTES)
    # A core that the plan leaves to the kernel still takes its interrupts.
    list(APPEND HEMIOLA_STACK_BYTES 512)
    foreach(core 0 1)
        list(GET HEMIOLA_STACK_BYTES ${core} bytes)
        if(core EQUAL cores OR (DEFINED HEMIOLA_IMAGE AND NOT core EQUAL HEMIOLA_IMAGE))
            set(bytes 0)
        endif()
        list(APPEND settings AN521_STACK${core}_BYTES=${bytes})
    endforeach()
endif()
if(HEMIOLA_LINES AND HEMIOLA_PROCESSOR STREQUAL cortex-m33 AND NOT HEMIOLA_TICK_ONLY)
    list(APPEND settings HM_BOARD_LINES=16)
    list(APPEND sources lines.c)
endif()

add_library(hemiola_board STATIC ${sources})
target_compile_definitions(hemiola_board INTERFACE HM_BOARD_EMULATED)
target_link_libraries(hemiola_board PUBLIC an521_settings)
if(DEFINED HEMIOLA_IMAGE)
    list(APPEND settings AN521_IMAGE=${HEMIOLA_IMAGE})
    target_link_options(hemiola_board INTERFACE LINKER:--defsym=an521_image=${HEMIOLA_IMAGE})
endif()
target_link_options(hemiola_board INTERFACE
    -nostartfiles -T${CMAKE_CURRENT_SOURCE_DIR}/memory.ld LINKER:--gc-sections)
if(HEMIOLA_BARE_METAL)
    target_compile_definitions(an521_settings INTERFACE ${settings} AN521_BARE_METAL)
    return()
endif()

set(kernel ${FREERTOS_KERNEL_PATH})
if(NOT EXISTS ${kernel}/tasks.c)
    message(FATAL_ERROR "Set FREERTOS_KERNEL_PATH to the folder of the FreeRTOS kernel, which holds tasks.c")
endif()
if(HEMIOLA_PRIORITIES)
    list(APPEND settings AN521_PRIORITIES=${HEMIOLA_PRIORITIES})
endif()
target_compile_definitions(an521_settings INTERFACE ${settings} configNUMBER_OF_CORES=${kernel_cores})

# The kernel has ports of its own for one core, and none for this board's two.
if(kernel_cores EQUAL 2)
    set(kernel_port ${CMAKE_CURRENT_SOURCE_DIR}/smp)
elseif(HEMIOLA_PROCESSOR STREQUAL cortex-m0plus)
    set(kernel_port ${kernel}/portable/GCC/ARM_CM0)
else()
    set(kernel_port ${kernel}/portable/GCC/ARM_CM33_NTZ/non_secure)
endif()
string(REGEX REPLACE "([][*?])" "[\\1]" literal_port "${kernel_port}")
file(GLOB kernel_port_sources "${literal_port}/port*.c")

set(kernel_sources tasks.c list.c queue.c event_groups.c stream_buffer.c portable/MemMang/heap_4.c)
list(TRANSFORM kernel_sources PREPEND ${kernel}/)
add_library(freertos_kernel STATIC ${kernel_sources} ${kernel_port_sources})
target_include_directories(freertos_kernel SYSTEM PUBLIC ${kernel}/include ${kernel_port})
# The kernel has variables that only its assertions use.
target_compile_options(freertos_kernel PRIVATE -Wno-unused-variable)
target_link_libraries(freertos_kernel PUBLIC an521_settings INTERFACE hemiola_board)
target_link_libraries(hemiola_board PUBLIC freertos_kernel)

# Linking to this runs main() in a task, as a program for Linux expects.
add_library(hemiola_main_task INTERFACE)
target_link_options(hemiola_main_task INTERFACE LINKER:--defsym=an521_enter=an521_main_in_a_task
    LINKER:--undefined=an521_main_in_a_task)
