<?xml version="1.0" encoding="UTF-8"?>
<!DOCTYPE topology SYSTEM "hwloc2.dtd">
<topology version="2.0">
 <object type="Machine" os_index="0" cpuset="0x000000ff,0xffffffff,0xffffffff,0xffffffff,0xffffffff,0xffffffff" complete_cpuset="0x000000ff,0xffffffff,0xffffffff,0xffffffff,0xffffffff,0xffffffff" allowed_cpuset="0x000000ff,0xffffffff,0xffffffff,0xffffffff,0xffffffff,0xffffffff" nodeset="0x00000001" complete_nodeset="0x00000001" allowed_nodeset="0x00000001" gp_index="1">
  <info name="Architecture" value="x86_64"/>
  <object type="Package" os_index="0" cpuset="0x000000ff,0xffffffff,0xffffffff,0xffffffff,0xffffffff,0xffffffff" complete_cpuset="0x000000ff,0xffffffff,0xffffffff,0xffffffff,0xffffffff,0xffffffff" nodeset="0x00000001" complete_nodeset="0x00000001" gp_index="434">
   <info name="CPUVendor" value="AuthenticAMD"/>
   <info name="CPUFamilyNumber" value="25"/>
   <info name="CPUModelNumber" value="17"/>
   <info name="CPUModel" value="AMD EPYC 9634 84-Core Processor"/>
   <object type="NUMANode" os_index="0" cpuset="0x000000ff,0xffffffff,0xffffffff,0xffffffff,0xffffffff,0xffffffff" complete_cpuset="0x000000ff,0xffffffff,0xffffffff,0xffffffff,0xffffffff,0xffffffff" nodeset="0x00000001" complete_nodeset="0x00000001" gp_index="435">
    <page_type size="4096" count="0"/>
   </object>
   <object type="L3Cache" cpuset="0x00003fff" complete_cpuset="0x00003fff" nodeset="0x00000001" complete_nodeset="0x00000001" gp_index="37" cache_size="33554432" depth="3" cache_linesize="64" cache_associativity="0" cache_type="0">
    <object type="L2Cache" cpuset="0x00000003" complete_cpuset="0x00000003" nodeset="0x00000001" complete_nodeset="0x00000001" gp_index="6" cache_size="1048576" depth="2" cache_linesize="64" cache_associativity="0" cache_type="0">
     <object type="L1Cache" cpuset="0x00000003" complete_cpuset="0x00000003" nodeset="0x00000001" complete_nodeset="0x00000001" gp_index="5" cache_size="32768" depth="1" cache_linesize="64" cache_associativity="0" cache_type="1">
      <object type="Core" os_index="0" cpuset="0x00000003" complete_cpuset="0x00000003" nodeset="0x00000001" complete_nodeset="0x00000001" gp_index="4">
       <object type="PU" os_index="0" cpuset="0x00000001" complete_cpuset="0x00000001" nodeset="0x00000001" complete_nodeset="0x00000001" gp_index="2"/>
       <object type="PU" os_index="1" cpuset="0x00000002" complete_cpuset="0x00000002" nodeset="0x00000001" complete_nodeset="0x00000001" gp_index="3"/>
      </object>
     </object>
    </object>
    <object type="L2Cache" cpuset="0x0000000c" complete_cpuset="0x0000000c" nodeset="0x00000001" complete_nodeset="0x00000001" gp_index="11" cache_size="1048576" depth="2" cache_linesize="64" cache_associativity="0" cache_type="0">
     <object type="L1Cache" cpuset="0x0000000c" complete_cpuset="0x0000000c" nodeset="0x00000001" complete_nodeset="0x00000001" gp_index="10" cache_size="32768" depth="1" cache_linesize="64" cache_associativity="0" cache_type="1">
      <object type="Core" os_index="1" cpuset="0x0000000c" complete_cpuset="0x0000000c" nodeset="0x00000001" complete_nodeset="0x00000001" gp_index="9">
       <object type="PU" os_index="2" cpuset="0x00000004" complete_cpuset="0x00000004" nodeset="0x00000001" complete_nodeset="0x00000001" gp_index="7"/>
       <object type="PU" os_index="3" cpuset="0x00000008" complete_cpuset="0x00000008" nodeset="0x00000001" complete_nodeset="0x00000001" gp_index="8"/>
      </object>
     </object>
    </object>
    <object type="L2Cache" cpuset="0x00000030" complete_cpuset="0x00000030" nodeset="0x00000001" complete_nodeset="0x00000001" gp_index="16" cache_size="1048576" depth="2" cache_linesize="64" cache_associativity="0" cache_type="0">
     <object type="L1Cache" cpuset="0x00000030" complete_cpuset="0x00000030" nodeset="0x00000001" complete_nodeset="0x00000001" gp_index="15" cache_size="32768" depth="1" cache_linesize="64" cache_associativity="0" cache_type="1">
      <object type="Core" os_index="2" cpuset="0x00000030" complete_cpuset="0x00000030" nodeset="0x00000001" complete_nodeset="0x00000001" gp_index="14">
       <object type="PU" os_index="4" cpuset="0x00000010" complete_cpuset="0x00000010" nodeset="0x00000001" complete_nodeset="0x00000001" gp_index="12"/>
       <object type="PU" os_index="5" cpuset="0x00000020" complete_cpuset="0x00000020" nodeset="0x00000001" complete_nodeset="0x00000001" gp_index="13"/>
      </object>
     </object>
    </object>
    <object type="L2Cache" cpuset="0x000000c0" complete_cpuset="0x000000c0" nodeset="0x00000001" complete_nodeset="0x00000001" gp_index="21" cache_size="1048576" depth="2" cache_linesize="64" cache_associativity="0" cache_type="0">
     <object type="L1Cache" cpuset="0x000000c0" complete_cpuset="0x000000c0" nodeset="0x00000001" complete_nodeset="0x00000001" gp_index="20" cache_size="32768" depth="1" cache_linesize="64" cache_associativity="0" cache_type="1">
      <object type="Core" os_index="3" cpuset="0x000000c0" complete_cpuset="0x000000c0" nodeset="0x00000001" complete_nodeset="0x00000001" gp_index="19">
       <object type="PU" os_index="6" cpuset="0x00000040" complete_cpuset="0x00000040" nodeset="0x00000001" complete_nodeset="0x00000001" gp_index="17"/>
       <object type="PU" os_index="7" cpuset="0x00000080" complete_cpuset="0x00000080" nodeset="0x00000001" complete_nodeset="0x00000001" gp_index="18"/>
      </object>
     </object>
    </object>
    <object type="L2Cache" cpuset="0x00000300" complete_cpuset="0x00000300" nodeset="0x00000001" complete_nodeset="0x00000001" gp_index="26" cache_size="1048576" depth="2" cache_linesize="64" cache_associativity="0" cache_type="0">
     <object type="L1Cache" cpuset="0x00000300" complete_cpuset="0x00000300" nodeset="0x00000001" complete_nodeset="0x00000001" gp_index="25" cache_size="32768" depth="1" cache_linesize="64" cache_associativity="0" cache_type="1">
      <object type="Core" os_index="4" cpuset="0x00000300" complete_cpuset="0x00000300" nodeset="0x00000001" complete_nodeset="0x00000001" gp_index="24">
       <object type="PU" os_index="8" cpuset="0x00000100" complete_cpuset="0x00000100" nodeset="0x00000001" complete_nodeset="0x00000001" gp_index="22"/>
       <object type="PU" os_index="9" cpuset="0x00000200" complete_cpuset="0x00000200" nodeset="0x00000001" complete_nodeset="0x00000001" gp_index="23"/>
      </object>
     </object>
    </object>
    <object type="L2Cache" cpuset="0x00000c00" complete_cpuset="0x00000c00" nodeset="0x00000001" complete_nodeset="0x00000001" gp_index="31" cache_size="1048576" depth="2" cache_linesize="64" cache_associativity="0" cache_type="0">
     <object type="L1Cache" cpuset="0x00000c00" complete_cpuset="0x00000c00" nodeset="0x00000001" complete_nodeset="0x00000001" gp_index="30" cache_size="32768" depth="1" cache_linesize="64" cache_associativity="0" cache_type="1">
      <object type="Core" os_index="5" cpuset="0x00000c00" complete_cpuset="0x00000c00" nodeset="0x00000001" complete_nodeset="0x00000001" gp_index="29">
       <object type="PU" os_index="10" cpuset="0x00000400" complete_cpuset="0x00000400" nodeset="0x00000001" complete_nodeset="0x00000001" gp_index="27"/>
       <object type="PU" os_index="11" cpuset="0x00000800" complete_cpuset="0x00000800" nodeset="0x00000001" complete_nodeset="0x00000001" gp_index="28"/>
      </object>
     </object>
    </object>
    <object type="L2Cache" cpuset="0x00003000" complete_cpuset="0x00003000" nodeset="0x00000001" complete_nodeset="0x00000001" gp_index="36" cache_size="1048576" depth="2" cache_linesize="64" cache_associativity="0" cache_type="0">
     <object type="L1Cache" cpuset="0x00003000" complete_cpuset="0x00003000" nodeset="0x00000001" complete_nodeset="0x00000001" gp_index="35" cache_size="32768" depth="1" cache_linesize="64" cache_associativity="0" cache_type="1">
      <object type="Core" os_index="6" cpuset="0x00003000" complete_cpuset="0x00003000" nodeset="0x00000001" complete_nodeset="0x00000001" gp_index="34">
       <object type="PU" os_index="12" cpuset="0x00001000" complete_cpuset="0x00001000" nodeset="0x00000001" complete_nodeset="0x00000001" gp_index="32"/>
       <object type="PU" os_index="13" cpuset="0x00002000" complete_cpuset="0x00002000" nodeset="0x00000001" complete_nodeset="0x00000001" gp_index="33"/>
      </object>
     </object>
    </object>
   </object>
   <object type="L3Cache" cpuset="0x0fffc000" complete_cpuset="0x0fffc000" nodeset="0x00000001" complete_nodeset="0x00000001" gp_index="73" cache_size="33554432" depth="3" cache_linesize="64" cache_associativity="0" cache_type="0">
    <object type="L2Cache" cpuset="0x0000c000" complete_cpuset="0x0000c000" nodeset="0x00000001" complete_nodeset="0x00000001" gp_index="42" cache_size="1048576" depth="2" cache_linesize="64" cache_associativity="0" cache_type="0">
     <object type="L1Cache" cpuset="0x0000c000" complete_cpuset="0x0000c000" nodeset="0x00000001" complete_nodeset="0x00000001" gp_index="41" cache_size="32768" depth="1" cache_linesize="64" cache_associativity="0" cache_type="1">
      <object type="Core" os_index="7" cpuset="0x0000c000" complete_cpuset="0x0000c000" nodeset="0x00000001" complete_nodeset="0x00000001" gp_index="40">
       <object type="PU" os_index="14" cpuset="0x00004000" complete_cpuset="0x00004000" nodeset="0x00000001" complete_nodeset="0x00000001" gp_index="38"/>
       <object type="PU" os_index="15" cpuset="0x00008000" complete_cpuset="0x00008000" nodeset="0x00000001" complete_nodeset="0x00000001" gp_index="39"/>
      </object>
     </object>
    </object>
    <object type="L2Cache" cpuset="0x00030000" complete_cpuset="0x00030000" nodeset="0x00000001" complete_nodeset="0x00000001" gp_index="47" cache_size="1048576" depth="2" cache_linesize="64" cache_associativity="0" cache_type="0">
     <object type="L1Cache" cpuset="0x00030000" complete_cpuset="0x00030000" nodeset="0x00000001" complete_nodeset="0x00000001" gp_index="46" cache_size="32768" depth="1" cache_linesize="64" cache_associativity="0" cache_type="1">
      <object type="Core" os_index="8" cpuset="0x00030000" complete_cpuset="0x00030000" nodeset="0x00000001" complete_nodeset="0x00000001" gp_index="45">
       <object type="PU" os_index="16" cpuset="0x00010000" complete_cpuset="0x00010000" nodeset="0x00000001" complete_nodeset="0x00000001" gp_index="43"/>
       <object type="PU" os_index="17" cpuset="0x00020000" complete_cpuset="0x00020000" nodeset="0x00000001" complete_nodeset="0x00000001" gp_index="44"/>
      </object>
     </object>
    </object>
    <object type="L2Cache" cpuset="0x000c0000" complete_cpuset="0x000c0000" nodeset="0x00000001" complete_nodeset="0x00000001" gp_index="52" cache_size="1048576" depth="2" cache_linesize="64" cache_associativity="0" cache_type="0">
     <object type="L1Cache" cpuset="0x000c0000" complete_cpuset="0x000c0000" nodeset="0x00000001" complete_nodeset="0x00000001" gp_index="51" cache_size="32768" depth="1" cache_linesize="64" cache_associativity="0" cache_type="1">
      <object type="Core" os_index="9" cpuset="0x000c0000" complete_cpuset="0x000c0000" nodeset="0x00000001" complete_nodeset="0x00000001" gp_index="50">
       <object type="PU" os_index="18" cpuset="0x00040000" complete_cpuset="0x00040000" nodeset="0x00000001" complete_nodeset="0x00000001" gp_index="48"/>
       <object type="PU" os_index="19" cpuset="0x00080000" complete_cpuset="0x00080000" nodeset="0x00000001" complete_nodeset="0x00000001" gp_index="49"/>
      </object>
     </object>
    </object>
    <object type="L2Cache" cpuset="0x00300000" complete_cpuset="0x00300000" nodeset="0x00000001" complete_nodeset="0x00000001" gp_index="57" cache_size="1048576" depth="2" cache_linesize="64" cache_associativity="0" cache_type="0">
     <object type="L1Cache" cpuset="0x00300000" complete_cpuset="0x00300000" nodeset="0x00000001" complete_nodeset="0x00000001" gp_index="56" cache_size="32768" depth="1" cache_linesize="64" cache_associativity="0" cache_type="1">
      <object type="Core" os_index="10" cpuset="0x00300000" complete_cpuset="0x00300000" nodeset="0x00000001" complete_nodeset="0x00000001" gp_index="55">
       <object type="PU" os_index="20" cpuset="0x00100000" complete_cpuset="0x00100000" nodeset="0x00000001" complete_nodeset="0x00000001" gp_index="53"/>
       <object type="PU" os_index="21" cpuset="0x00200000" complete_cpuset="0x00200000" nodeset="0x00000001" complete_nodeset="0x00000001" gp_index="54"/>
      </object>
     </object>
    </object>
    <object type="L2Cache" cpuset="0x00c00000" complete_cpuset="0x00c00000" nodeset="0x00000001" complete_nodeset="0x00000001" gp_index="62" cache_size="1048576" depth="2" cache_linesize="64" cache_associativity="0" cache_type="0">
     <object type="L1Cache" cpuset="0x00c00000" complete_cpuset="0x00c00000" nodeset="0x00000001" complete_nodeset="0x00000001" gp_index="61" cache_size="32768" depth="1" cache_linesize="64" cache_associativity="0" cache_type="1">
      <object type="Core" os_index="11" cpuset="0x00c00000" complete_cpuset="0x00c00000" nodeset="0x00000001" complete_nodeset="0x00000001" gp_index="60">
       <object type="PU" os_index="22" cpuset="0x00400000" complete_cpuset="0x00400000" nodeset="0x00000001" complete_nodeset="0x00000001" gp_index="58"/>
       <object type="PU" os_index="23" cpuset="0x00800000" complete_cpuset="0x00800000" nodeset="0x00000001" complete_nodeset="0x00000001" gp_index="59"/>
      </object>
     </object>
    </object>
    <object type="L2Cache" cpuset="0x03000000" complete_cpuset="0x03000000" nodeset="0x00000001" complete_nodeset="0x00000001" gp_index="67" cache_size="1048576" depth="2" cache_linesize="64" cache_associativity="0" cache_type="0">
     <object type="L1Cache" cpuset="0x03000000" complete_cpuset="0x03000000" nodeset="0x00000001" complete_nodeset="0x00000001" gp_index="66" cache_size="32768" depth="1" cache_linesize="64" cache_associativity="0" cache_type="1">
      <object type="Core" os_index="12" cpuset="0x03000000" complete_cpuset="0x03000000" nodeset="0x00000001" complete_nodeset="0x00000001" gp_index="65">
       <object type="PU" os_index="24" cpuset="0x01000000" complete_cpuset="0x01000000" nodeset="0x00000001" complete_nodeset="0x00000001" gp_index="63"/>
       <object type="PU" os_index="25" cpuset="0x02000000" complete_cpuset="0x02000000" nodeset="0x00000001" complete_nodeset="0x00000001" gp_index="64"/>
      </object>
     </object>
    </object>
    <object type="L2Cache" cpuset="0x0c000000" complete_cpuset="0x0c000000" nodeset="0x00000001" complete_nodeset="0x00000001" gp_index="72" cache_size="1048576" depth="2" cache_linesize="64" cache_associativity="0" cache_type="0">
     <object type="L1Cache" cpuset="0x0c000000" complete_cpuset="0x0c000000" nodeset="0x00000001" complete_nodeset="0x00000001" gp_index="71" cache_size="32768" depth="1" cache_linesize="64" cache_associativity="0" cache_type="1">
      <object type="Core" os_index="13" cpuset="0x0c000000" complete_cpuset="0x0c000000" nodeset="0x00000001" complete_nodeset="0x00000001" gp_index="70">
       <object type="PU" os_index="26" cpuset="0x04000000" complete_cpuset="0x04000000" nodeset="0x00000001" complete_nodeset="0x00000001" gp_index="68"/>
       <object type="PU" os_index="27" cpuset="0x08000000" complete_cpuset="0x08000000" nodeset="0x00000001" complete_nodeset="0x00000001" gp_index="69"/>
      </object>
     </object>
    </object>
   </object>
   <object type="L3Cache" cpuset="0x000003ff,0xf0000000" complete_cpuset="0x000003ff,0xf0000000" nodeset="0x00000001" complete_nodeset="0x00000001" gp_index="109" cache_size="33554432" depth="3" cache_linesize="64" cache_associativity="0" cache_type="0">
    <object type="L2Cache" cpuset="0x30000000" complete_cpuset="0x30000000" nodeset="0x00000001" complete_nodeset="0x00000001" gp_index="78" cache_size="1048576" depth="2" cache_linesize="64" cache_associativity="0" cache_type="0">
     <object type="L1Cache" cpuset="0x30000000" complete_cpuset="0x30000000" nodeset="0x00000001" complete_nodeset="0x00000001" gp_index="77" cache_size="32768" depth="1" cache_linesize="64" cache_associativity="0" cache_type="1">
      <object type="Core" os_index="14" cpuset="0x30000000" complete_cpuset="0x30000000" nodeset="0x00000001" complete_nodeset="0x00000001" gp_index="76">
       <object type="PU" os_index="28" cpuset="0x10000000" complete_cpuset="0x10000000" nodeset="0x00000001" complete_nodeset="0x00000001" gp_index="74"/>
       <object type="PU" os_index="29" cpuset="0x20000000" complete_cpuset="0x20000000" nodeset="0x00000001" complete_nodeset="0x00000001" gp_index="75"/>
      </object>
     </object>
    </object>
    <object type="L2Cache" cpuset="0xc0000000" complete_cpuset="0xc0000000" nodeset="0x00000001" complete_nodeset="0x00000001" gp_index="83" cache_size="1048576" depth="2" cache_linesize="64" cache_associativity="0" cache_type="0">
     <object type="L1Cache" cpuset="0xc0000000" complete_cpuset="0xc0000000" nodeset="0x00000001" complete_nodeset="0x00000001" gp_index="82" cache_size="32768" depth="1" cache_linesize="64" cache_associativity="0" cache_type="1">
      <object type="Core" os_index="15" cpuset="0xc0000000" complete_cpuset="0xc0000000" nodeset="0x00000001" complete_nodeset="0x00000001" gp_index="81">
       <object type="PU" os_index="30" cpuset="0x40000000" complete_cpuset="0x40000000" nodeset="0x00000001" complete_nodeset="0x00000001" gp_index="79"/>
       <object type="PU" os_index="31" cpuset="0x80000000" complete_cpuset="0x80000000" nodeset="0x00000001" complete_nodeset="0x00000001" gp_index="80"/>
      </object>
     </object>
    </object>
    <object type="L2Cache" cpuset="0x00000003,0x0" complete_cpuset="0x00000003,0x0" nodeset="0x00000001" complete_nodeset="0x00000001" gp_index="88" cache_size="1048576" depth="2" cache_linesize="64" cache_associativity="0" cache_type="0">
     <object type="L1Cache" cpuset="0x00000003,0x0" complete_cpuset="0x00000003,0x0" nodeset="0x00000001" complete_nodeset="0x00000001" gp_index="87" cache_size="32768" depth="1" cache_linesize="64" cache_associativity="0" cache_type="1">
      <object type="Core" os_index="16" cpuset="0x00000003,0x0" complete_cpuset="0x00000003,0x0" nodeset="0x00000001" complete_nodeset="0x00000001" gp_index="86">
       <object type="PU" os_index="32" cpuset="0x00000001,0x0" complete_cpuset="0x00000001,0x0" nodeset="0x00000001" complete_nodeset="0x00000001" gp_index="84"/>
       <object type="PU" os_index="33" cpuset="0x00000002,0x0" complete_cpuset="0x00000002,0x0" nodeset="0x00000001" complete_nodeset="0x00000001" gp_index="85"/>
      </object>
     </object>
    </object>
    <object type="L2Cache" cpuset="0x0000000c,0x0" complete_cpuset="0x0000000c,0x0" nodeset="0x00000001" complete_nodeset="0x00000001" gp_index="93" cache_size="1048576" depth="2" cache_linesize="64" cache_associativity="0" cache_type="0">
     <object type="L1Cache" cpuset="0x0000000c,0x0" complete_cpuset="0x0000000c,0x0" nodeset="0x00000001" complete_nodeset="0x00000001" gp_index="92" cache_size="32768" depth="1" cache_linesize="64" cache_associativity="0" cache_type="1">
      <object type="Core" os_index="17" cpuset="0x0000000c,0x0" complete_cpuset="0x0000000c,0x0" nodeset="0x00000001" complete_nodeset="0x00000001" gp_index="91">
       <object type="PU" os_index="34" cpuset="0x00000004,0x0" complete_cpuset="0x00000004,0x0" nodeset="0x00000001" complete_nodeset="0x00000001" gp_index="89"/>
       <object type="PU" os_index="35" cpuset="0x00000008,0x0" complete_cpuset="0x00000008,0x0" nodeset="0x00000001" complete_nodeset="0x00000001" gp_index="90"/>
      </object>
     </object>
    </object>
    <object type="L2Cache" cpuset="0x00000030,0x0" complete_cpuset="0x00000030,0x0" nodeset="0x00000001" complete_nodeset="0x00000001" gp_index="98" cache_size="1048576" depth="2" cache_linesize="64" cache_associativity="0" cache_type="0">
     <object type="L1Cache" cpuset="0x00000030,0x0" complete_cpuset="0x00000030,0x0" nodeset="0x00000001" complete_nodeset="0x00000001" gp_index="97" cache_size="32768" depth="1" cache_linesize="64" cache_associativity="0" cache_type="1">
      <object type="Core" os_index="18" cpuset="0x00000030,0x0" complete_cpuset="0x00000030,0x0" nodeset="0x00000001" complete_nodeset="0x00000001" gp_index="96">
       <object type="PU" os_index="36" cpuset="0x00000010,0x0" complete_cpuset="0x00000010,0x0" nodeset="0x00000001" complete_nodeset="0x00000001" gp_index="94"/>
       <object type="PU" os_index="37" cpuset="0x00000020,0x0" complete_cpuset="0x00000020,0x0" nodeset="0x00000001" complete_nodeset="0x00000001" gp_index="95"/>
      </object>
     </object>
    </object>
    <object type="L2Cache" cpuset="0x000000c0,0x0" complete_cpuset="0x000000c0,0x0" nodeset="0x00000001" complete_nodeset="0x00000001" gp_index="103" cache_size="1048576" depth="2" cache_linesize="64" cache_associativity="0" cache_type="0">
     <object type="L1Cache" cpuset="0x000000c0,0x0" complete_cpuset="0x000000c0,0x0" nodeset="0x00000001" complete_nodeset="0x00000001" gp_index="102" cache_size="32768" depth="1" cache_linesize="64" cache_associativity="0" cache_type="1">
      <object type="Core" os_index="19" cpuset="0x000000c0,0x0" complete_cpuset="0x000000c0,0x0" nodeset="0x00000001" complete_nodeset="0x00000001" gp_index="101">
       <object type="PU" os_index="38" cpuset="0x00000040,0x0" complete_cpuset="0x00000040,0x0" nodeset="0x00000001" complete_nodeset="0x00000001" gp_index="99"/>
       <object type="PU" os_index="39" cpuset="0x00000080,0x0" complete_cpuset="0x00000080,0x0" nodeset="0x00000001" complete_nodeset="0x00000001" gp_index="100"/>
      </object>
     </object>
    </object>
    <object type="L2Cache" cpuset="0x00000300,0x0" complete_cpuset="0x00000300,0x0" nodeset="0x00000001" complete_nodeset="0x00000001" gp_index="108" cache_size="1048576" depth="2" cache_linesize="64" cache_associativity="0" cache_type="0">
     <object type="L1Cache" cpuset="0x00000300,0x0" complete_cpuset="0x00000300,0x0" nodeset="0x00000001" complete_nodeset="0x00000001" gp_index="107" cache_size="32768" depth="1" cache_linesize="64" cache_associativity="0" cache_type="1">
      <object type="Core" os_index="20" cpuset="0x00000300,0x0" complete_cpuset="0x00000300,0x0" nodeset="0x00000001" complete_nodeset="0x00000001" gp_index="106">
       <object type="PU" os_index="40" cpuset="0x00000100,0x0" complete_cpuset="0x00000100,0x0" nodeset="0x00000001" complete_nodeset="0x00000001" gp_index="104"/>
       <object type="PU" os_index="41" cpuset="0x00000200,0x0" complete_cpuset="0x00000200,0x0" nodeset="0x00000001" complete_nodeset="0x00000001" gp_index="105"/>
      </object>
     </object>
    </object>
   </object>
   <object type="L3Cache" cpuset="0x00fffc00,0x0" complete_cpuset="0x00fffc00,0x0" nodeset="0x00000001" complete_nodeset="0x00000001" gp_index="145" cache_size="33554432" depth="3" cache_linesize="64" cache_associativity="0" cache_type="0">
    <object type="L2Cache" cpuset="0x00000c00,0x0" complete_cpuset="0x00000c00,0x0" nodeset="0x00000001" complete_nodeset="0x00000001" gp_index="114" cache_size="1048576" depth="2" cache_linesize="64" cache_associativity="0" cache_type="0">
     <object type="L1Cache" cpuset="0x00000c00,0x0" complete_cpuset="0x00000c00,0x0" nodeset="0x00000001" complete_nodeset="0x00000001" gp_index="113" cache_size="32768" depth="1" cache_linesize="64" cache_associativity="0" cache_type="1">
      <object type="Core" os_index="21" cpuset="0x00000c00,0x0" complete_cpuset="0x00000c00,0x0" nodeset="0x00000001" complete_nodeset="0x00000001" gp_index="112">
       <object type="PU" os_index="42" cpuset="0x00000400,0x0" complete_cpuset="0x00000400,0x0" nodeset="0x00000001" complete_nodeset="0x00000001" gp_index="110"/>
       <object type="PU" os_index="43" cpuset="0x00000800,0x0" complete_cpuset="0x00000800,0x0" nodeset="0x00000001" complete_nodeset="0x00000001" gp_index="111"/>
      </object>
     </object>
    </object>
    <object type="L2Cache" cpuset="0x00003000,0x0" complete_cpuset="0x00003000,0x0" nodeset="0x00000001" complete_nodeset="0x00000001" gp_index="119" cache_size="1048576" depth="2" cache_linesize="64" cache_associativity="0" cache_type="0">
     <object type="L1Cache" cpuset="0x00003000,0x0" complete_cpuset="0x00003000,0x0" nodeset="0x00000001" complete_nodeset="0x00000001" gp_index="118" cache_size="32768" depth="1" cache_linesize="64" cache_associativity="0" cache_type="1">
      <object type="Core" os_index="22" cpuset="0x00003000,0x0" complete_cpuset="0x00003000,0x0" nodeset="0x00000001" complete_nodeset="0x00000001" gp_index="117">
       <object type="PU" os_index="44" cpuset="0x00001000,0x0" complete_cpuset="0x00001000,0x0" nodeset="0x00000001" complete_nodeset="0x00000001" gp_index="115"/>
       <object type="PU" os_index="45" cpuset="0x00002000,0x0" complete_cpuset="0x00002000,0x0" nodeset="0x00000001" complete_nodeset="0x00000001" gp_index="116"/>
      </object>
     </object>
    </object>
    <object type="L2Cache" cpuset="0x0000c000,0x0" complete_cpuset="0x0000c000,0x0" nodeset="0x00000001" complete_nodeset="0x00000001" gp_index="124" cache_size="1048576" depth="2" cache_linesize="64" cache_associativity="0" cache_type="0">
     <object type="L1Cache" cpuset="0x0000c000,0x0" complete_cpuset="0x0000c000,0x0" nodeset="0x00000001" complete_nodeset="0x00000001" gp_index="123" cache_size="32768" depth="1" cache_linesize="64" cache_associativity="0" cache_type="1">
      <object type="Core" os_index="23" cpuset="0x0000c000,0x0" complete_cpuset="0x0000c000,0x0" nodeset="0x00000001" complete_nodeset="0x00000001" gp_index="122">
       <object type="PU" os_index="46" cpuset="0x00004000,0x0" complete_cpuset="0x00004000,0x0" nodeset="0x00000001" complete_nodeset="0x00000001" gp_index="120"/>
       <object type="PU" os_index="47" cpuset="0x00008000,0x0" complete_cpuset="0x00008000,0x0" nodeset="0x00000001" complete_nodeset="0x00000001" gp_index="121"/>
      </object>
     </object>
    </object>
    <object type="L2Cache" cpuset="0x00030000,0x0" complete_cpuset="0x00030000,0x0" nodeset="0x00000001" complete_nodeset="0x00000001" gp_index="129" cache_size="1048576" depth="2" cache_linesize="64" cache_associativity="0" cache_type="0">
     <object type="L1Cache" cpuset="0x00030000,0x0" complete_cpuset="0x00030000,0x0" nodeset="0x00000001" complete_nodeset="0x00000001" gp_index="128" cache_size="32768" depth="1" cache_linesize="64" cache_associativity="0" cache_type="1">
      <object type="Core" os_index="24" cpuset="0x00030000,0x0" complete_cpuset="0x00030000,0x0" nodeset="0x00000001" complete_nodeset="0x00000001" gp_index="127">
       <object type="PU" os_index="48" cpuset="0x00010000,0x0" complete_cpuset="0x00010000,0x0" nodeset="0x00000001" complete_nodeset="0x00000001" gp_index="125"/>
       <object type="PU" os_index="49" cpuset="0x00020000,0x0" complete_cpuset="0x00020000,0x0" nodeset="0x00000001" complete_nodeset="0x00000001" gp_index="126"/>
      </object>
     </object>
    </object>
    <object type="L2Cache" cpuset="0x000c0000,0x0" complete_cpuset="0x000c0000,0x0" nodeset="0x00000001" complete_nodeset="0x00000001" gp_index="134" cache_size="1048576" depth="2" cache_linesize="64" cache_associativity="0" cache_type="0">
     <object type="L1Cache" cpuset="0x000c0000,0x0" complete_cpuset="0x000c0000,0x0" nodeset="0x00000001" complete_nodeset="0x00000001" gp_index="133" cache_size="32768" depth="1" cache_linesize="64" cache_associativity="0" cache_type="1">
      <object type="Core" os_index="25" cpuset="0x000c0000,0x0" complete_cpuset="0x000c0000,0x0" nodeset="0x00000001" complete_nodeset="0x00000001" gp_index="132">
       <object type="PU" os_index="50" cpuset="0x00040000,0x0" complete_cpuset="0x00040000,0x0" nodeset="0x00000001" complete_nodeset="0x00000001" gp_index="130"/>
       <object type="PU" os_index="51" cpuset="0x00080000,0x0" complete_cpuset="0x00080000,0x0" nodeset="0x00000001" complete_nodeset="0x00000001" gp_index="131"/>
      </object>
     </object>
    </object>
    <object type="L2Cache" cpuset="0x00300000,0x0" complete_cpuset="0x00300000,0x0" nodeset="0x00000001" complete_nodeset="0x00000001" gp_index="139" cache_size="1048576" depth="2" cache_linesize="64" cache_associativity="0" cache_type="0">
     <object type="L1Cache" cpuset="0x00300000,0x0" complete_cpuset="0x00300000,0x0" nodeset="0x00000001" complete_nodeset="0x00000001" gp_index="138" cache_size="32768" depth="1" cache_linesize="64" cache_associativity="0" cache_type="1">
      <object type="Core" os_index="26" cpuset="0x00300000,0x0" complete_cpuset="0x00300000,0x0" nodeset="0x00000001" complete_nodeset="0x00000001" gp_index="137">
       <object type="PU" os_index="52" cpuset="0x00100000,0x0" complete_cpuset="0x00100000,0x0" nodeset="0x00000001" complete_nodeset="0x00000001" gp_index="135"/>
       <object type="PU" os_index="53" cpuset="0x00200000,0x0" complete_cpuset="0x00200000,0x0" nodeset="0x00000001" complete_nodeset="0x00000001" gp_index="136"/>
      </object>
     </object>
    </object>
    <object type="L2Cache" cpuset="0x00c00000,0x0" complete_cpuset="0x00c00000,0x0" nodeset="0x00000001" complete_nodeset="0x00000001" gp_index="144" cache_size="1048576" depth="2" cache_linesize="64" cache_associativity="0" cache_type="0">
     <object type="L1Cache" cpuset="0x00c00000,0x0" complete_cpuset="0x00c00000,0x0" nodeset="0x00000001" complete_nodeset="0x00000001" gp_index="143" cache_size="32768" depth="1" cache_linesize="64" cache_associativity="0" cache_type="1">
      <object type="Core" os_index="27" cpuset="0x00c00000,0x0" complete_cpuset="0x00c00000,0x0" nodeset="0x00000001" complete_nodeset="0x00000001" gp_index="142">
       <object type="PU" os_index="54" cpuset="0x00400000,0x0" complete_cpuset="0x00400000,0x0" nodeset="0x00000001" complete_nodeset="0x00000001" gp_index="140"/>
       <object type="PU" os_index="55" cpuset="0x00800000,0x0" complete_cpuset="0x00800000,0x0" nodeset="0x00000001" complete_nodeset="0x00000001" gp_index="141"/>
      </object>
     </object>
    </object>
   </object>
   <object type="L3Cache" cpuset="0x0000003f,0xff000000,0x0" complete_cpuset="0x0000003f,0xff000000,0x0" nodeset="0x00000001" complete_nodeset="0x00000001" gp_index="181" cache_size="33554432" depth="3" cache_linesize="64" cache_associativity="0" cache_type="0">
    <object type="L2Cache" cpuset="0x03000000,0x0" complete_cpuset="0x03000000,0x0" nodeset="0x00000001" complete_nodeset="0x00000001" gp_index="150" cache_size="1048576" depth="2" cache_linesize="64" cache_associativity="0" cache_type="0">
     <object type="L1Cache" cpuset="0x03000000,0x0" complete_cpuset="0x03000000,0x0" nodeset="0x00000001" complete_nodeset="0x00000001" gp_index="149" cache_size="32768" depth="1" cache_linesize="64" cache_associativity="0" cache_type="1">
      <object type="Core" os_index="28" cpuset="0x03000000,0x0" complete_cpuset="0x03000000,0x0" nodeset="0x00000001" complete_nodeset="0x00000001" gp_index="148">
       <object type="PU" os_index="56" cpuset="0x01000000,0x0" complete_cpuset="0x01000000,0x0" nodeset="0x00000001" complete_nodeset="0x00000001" gp_index="146"/>
       <object type="PU" os_index="57" cpuset="0x02000000,0x0" complete_cpuset="0x02000000,0x0" nodeset="0x00000001" complete_nodeset="0x00000001" gp_index="147"/>
      </object>
     </object>
    </object>
    <object type="L2Cache" cpuset="0x0c000000,0x0" complete_cpuset="0x0c000000,0x0" nodeset="0x00000001" complete_nodeset="0x00000001" gp_index="155" cache_size="1048576" depth="2" cache_linesize="64" cache_associativity="0" cache_type="0">
     <object type="L1Cache" cpuset="0x0c000000,0x0" complete_cpuset="0x0c000000,0x0" nodeset="0x00000001" complete_nodeset="0x00000001" gp_index="154" cache_size="32768" depth="1" cache_linesize="64" cache_associativity="0" cache_type="1">
      <object type="Core" os_index="29" cpuset="0x0c000000,0x0" complete_cpuset="0x0c000000,0x0" nodeset="0x00000001" complete_nodeset="0x00000001" gp_index="153">
       <object type="PU" os_index="58" cpuset="0x04000000,0x0" complete_cpuset="0x04000000,0x0" nodeset="0x00000001" complete_nodeset="0x00000001" gp_index="151"/>
       <object type="PU" os_index="59" cpuset="0x08000000,0x0" complete_cpuset="0x08000000,0x0" nodeset="0x00000001" complete_nodeset="0x00000001" gp_index="152"/>
      </object>
     </object>
    </object>
    <object type="L2Cache" cpuset="0x30000000,0x0" complete_cpuset="0x30000000,0x0" nodeset="0x00000001" complete_nodeset="0x00000001" gp_index="160" cache_size="1048576" depth="2" cache_linesize="64" cache_associativity="0" cache_type="0">
     <object type="L1Cache" cpuset="0x30000000,0x0" complete_cpuset="0x30000000,0x0" nodeset="0x00000001" complete_nodeset="0x00000001" gp_index="159" cache_size="32768" depth="1" cache_linesize="64" cache_associativity="0" cache_type="1">
      <object type="Core" os_index="30" cpuset="0x30000000,0x0" complete_cpuset="0x30000000,0x0" nodeset="0x00000001" complete_nodeset="0x00000001" gp_index="158">
       <object type="PU" os_index="60" cpuset="0x10000000,0x0" complete_cpuset="0x10000000,0x0" nodeset="0x00000001" complete_nodeset="0x00000001" gp_index="156"/>
       <object type="PU" os_index="61" cpuset="0x20000000,0x0" complete_cpuset="0x20000000,0x0" nodeset="0x00000001" complete_nodeset="0x00000001" gp_index="157"/>
      </object>
     </object>
    </object>
    <object type="L2Cache" cpuset="0xc0000000,0x0" complete_cpuset="0xc0000000,0x0" nodeset="0x00000001" complete_nodeset="0x00000001" gp_index="165" cache_size="1048576" depth="2" cache_linesize="64" cache_associativity="0" cache_type="0">
     <object type="L1Cache" cpuset="0xc0000000,0x0" complete_cpuset="0xc0000000,0x0" nodeset="0x00000001" complete_nodeset="0x00000001" gp_index="164" cache_size="32768" depth="1" cache_linesize="64" cache_associativity="0" cache_type="1">
      <object type="Core" os_index="31" cpuset="0xc0000000,0x0" complete_cpuset="0xc0000000,0x0" nodeset="0x00000001" complete_nodeset="0x00000001" gp_index="163">
       <object type="PU" os_index="62" cpuset="0x40000000,0x0" complete_cpuset="0x40000000,0x0" nodeset="0x00000001" complete_nodeset="0x00000001" gp_index="161"/>
       <object type="PU" os_index="63" cpuset="0x80000000,0x0" complete_cpuset="0x80000000,0x0" nodeset="0x00000001" complete_nodeset="0x00000001" gp_index="162"/>
      </object>
     </object>
    </object>
    <object type="L2Cache" cpuset="0x00000003,,0x0" complete_cpuset="0x00000003,,0x0" nodeset="0x00000001" complete_nodeset="0x00000001" gp_index="170" cache_size="1048576" depth="2" cache_linesize="64" cache_associativity="0" cache_type="0">
     <object type="L1Cache" cpuset="0x00000003,,0x0" complete_cpuset="0x00000003,,0x0" nodeset="0x00000001" complete_nodeset="0x00000001" gp_index="169" cache_size="32768" depth="1" cache_linesize="64" cache_associativity="0" cache_type="1">
      <object type="Core" os_index="32" cpuset="0x00000003,,0x0" complete_cpuset="0x00000003,,0x0" nodeset="0x00000001" complete_nodeset="0x00000001" gp_index="168">
       <object type="PU" os_index="64" cpuset="0x00000001,,0x0" complete_cpuset="0x00000001,,0x0" nodeset="0x00000001" complete_nodeset="0x00000001" gp_index="166"/>
       <object type="PU" os_index="65" cpuset="0x00000002,,0x0" complete_cpuset="0x00000002,,0x0" nodeset="0x00000001" complete_nodeset="0x00000001" gp_index="167"/>
      </object>
     </object>
    </object>
    <object type="L2Cache" cpuset="0x0000000c,,0x0" complete_cpuset="0x0000000c,,0x0" nodeset="0x00000001" complete_nodeset="0x00000001" gp_index="175" cache_size="1048576" depth="2" cache_linesize="64" cache_associativity="0" cache_type="0">
     <object type="L1Cache" cpuset="0x0000000c,,0x0" complete_cpuset="0x0000000c,,0x0" nodeset="0x00000001" complete_nodeset="0x00000001" gp_index="174" cache_size="32768" depth="1" cache_linesize="64" cache_associativity="0" cache_type="1">
      <object type="Core" os_index="33" cpuset="0x0000000c,,0x0" complete_cpuset="0x0000000c,,0x0" nodeset="0x00000001" complete_nodeset="0x00000001" gp_index="173">
       <object type="PU" os_index="66" cpuset="0x00000004,,0x0" complete_cpuset="0x00000004,,0x0" nodeset="0x00000001" complete_nodeset="0x00000001" gp_index="171"/>
       <object type="PU" os_index="67" cpuset="0x00000008,,0x0" complete_cpuset="0x00000008,,0x0" nodeset="0x00000001" complete_nodeset="0x00000001" gp_index="172"/>
      </object>
     </object>
    </object>
    <object type="L2Cache" cpuset="0x00000030,,0x0" complete_cpuset="0x00000030,,0x0" nodeset="0x00000001" complete_nodeset="0x00000001" gp_index="180" cache_size="1048576" depth="2" cache_linesize="64" cache_associativity="0" cache_type="0">
     <object type="L1Cache" cpuset="0x00000030,,0x0" complete_cpuset="0x00000030,,0x0" nodeset="0x00000001" complete_nodeset="0x00000001" gp_index="179" cache_size="32768" depth="1" cache_linesize="64" cache_associativity="0" cache_type="1">
      <object type="Core" os_index="34" cpuset="0x00000030,,0x0" complete_cpuset="0x00000030,,0x0" nodeset="0x00000001" complete_nodeset="0x00000001" gp_index="178">
       <object type="PU" os_index="68" cpuset="0x00000010,,0x0" complete_cpuset="0x00000010,,0x0" nodeset="0x00000001" complete_nodeset="0x00000001" gp_index="176"/>
       <object type="PU" os_index="69" cpuset="0x00000020,,0x0" complete_cpuset="0x00000020,,0x0" nodeset="0x00000001" complete_nodeset="0x00000001" gp_index="177"/>
      </object>
     </object>
    </object>
   </object>
   <object type="L3Cache" cpuset="0x000fffc0,,0x0" complete_cpuset="0x000fffc0,,0x0" nodeset="0x00000001" complete_nodeset="0x00000001" gp_index="217" cache_size="33554432" depth="3" cache_linesize="64" cache_associativity="0" cache_type="0">
    <object type="L2Cache" cpuset="0x000000c0,,0x0" complete_cpuset="0x000000c0,,0x0" nodeset="0x00000001" complete_nodeset="0x00000001" gp_index="186" cache_size="1048576" depth="2" cache_linesize="64" cache_associativity="0" cache_type="0">
     <object type="L1Cache" cpuset="0x000000c0,,0x0" complete_cpuset="0x000000c0,,0x0" nodeset="0x00000001" complete_nodeset="0x00000001" gp_index="185" cache_size="32768" depth="1" cache_linesize="64" cache_associativity="0" cache_type="1">
      <object type="Core" os_index="35" cpuset="0x000000c0,,0x0" complete_cpuset="0x000000c0,,0x0" nodeset="0x00000001" complete_nodeset="0x00000001" gp_index="184">
       <object type="PU" os_index="70" cpuset="0x00000040,,0x0" complete_cpuset="0x00000040,,0x0" nodeset="0x00000001" complete_nodeset="0x00000001" gp_index="182"/>
       <object type="PU" os_index="71" cpuset="0x00000080,,0x0" complete_cpuset="0x00000080,,0x0" nodeset="0x00000001" complete_nodeset="0x00000001" gp_index="183"/>
      </object>
     </object>
    </object>
    <object type="L2Cache" cpuset="0x00000300,,0x0" complete_cpuset="0x00000300,,0x0" nodeset="0x00000001" complete_nodeset="0x00000001" gp_index="191" cache_size="1048576" depth="2" cache_linesize="64" cache_associativity="0" cache_type="0">
     <object type="L1Cache" cpuset="0x00000300,,0x0" complete_cpuset="0x00000300,,0x0" nodeset="0x00000001" complete_nodeset="0x00000001" gp_index="190" cache_size="32768" depth="1" cache_linesize="64" cache_associativity="0" cache_type="1">
      <object type="Core" os_index="36" cpuset="0x00000300,,0x0" complete_cpuset="0x00000300,,0x0" nodeset="0x00000001" complete_nodeset="0x00000001" gp_index="189">
       <object type="PU" os_index="72" cpuset="0x00000100,,0x0" complete_cpuset="0x00000100,,0x0" nodeset="0x00000001" complete_nodeset="0x00000001" gp_index="187"/>
       <object type="PU" os_index="73" cpuset="0x00000200,,0x0" complete_cpuset="0x00000200,,0x0" nodeset="0x00000001" complete_nodeset="0x00000001" gp_index="188"/>
      </object>
     </object>
    </object>
    <object type="L2Cache" cpuset="0x00000c00,,0x0" complete_cpuset="0x00000c00,,0x0" nodeset="0x00000001" complete_nodeset="0x00000001" gp_index="196" cache_size="1048576" depth="2" cache_linesize="64" cache_associativity="0" cache_type="0">
     <object type="L1Cache" cpuset="0x00000c00,,0x0" complete_cpuset="0x00000c00,,0x0" nodeset="0x00000001" complete_nodeset="0x00000001" gp_index="195" cache_size="32768" depth="1" cache_linesize="64" cache_associativity="0" cache_type="1">
      <object type="Core" os_index="37" cpuset="0x00000c00,,0x0" complete_cpuset="0x00000c00,,0x0" nodeset="0x00000001" complete_nodeset="0x00000001" gp_index="194">
       <object type="PU" os_index="74" cpuset="0x00000400,,0x0" complete_cpuset="0x00000400,,0x0" nodeset="0x00000001" complete_nodeset="0x00000001" gp_index="192"/>
       <object type="PU" os_index="75" cpuset="0x00000800,,0x0" complete_cpuset="0x00000800,,0x0" nodeset="0x00000001" complete_nodeset="0x00000001" gp_index="193"/>
      </object>
     </object>
    </object>
    <object type="L2Cache" cpuset="0x00003000,,0x0" complete_cpuset="0x00003000,,0x0" nodeset="0x00000001" complete_nodeset="0x00000001" gp_index="201" cache_size="1048576" depth="2" cache_linesize="64" cache_associativity="0" cache_type="0">
     <object type="L1Cache" cpuset="0x00003000,,0x0" complete_cpuset="0x00003000,,0x0" nodeset="0x00000001" complete_nodeset="0x00000001" gp_index="200" cache_size="32768" depth="1" cache_linesize="64" cache_associativity="0" cache_type="1">
      <object type="Core" os_index="38" cpuset="0x00003000,,0x0" complete_cpuset="0x00003000,,0x0" nodeset="0x00000001" complete_nodeset="0x00000001" gp_index="199">
       <object type="PU" os_index="76" cpuset="0x00001000,,0x0" complete_cpuset="0x00001000,,0x0" nodeset="0x00000001" complete_nodeset="0x00000001" gp_index="197"/>
       <object type="PU" os_index="77" cpuset="0x00002000,,0x0" complete_cpuset="0x00002000,,0x0" nodeset="0x00000001" complete_nodeset="0x00000001" gp_index="198"/>
      </object>
     </object>
    </object>
    <object type="L2Cache" cpuset="0x0000c000,,0x0" complete_cpuset="0x0000c000,,0x0" nodeset="0x00000001" complete_nodeset="0x00000001" gp_index="206" cache_size="1048576" depth="2" cache_linesize="64" cache_associativity="0" cache_type="0">
     <object type="L1Cache" cpuset="0x0000c000,,0x0" complete_cpuset="0x0000c000,,0x0" nodeset="0x00000001" complete_nodeset="0x00000001" gp_index="205" cache_size="32768" depth="1" cache_linesize="64" cache_associativity="0" cache_type="1">
      <object type="Core" os_index="39" cpuset="0x0000c000,,0x0" complete_cpuset="0x0000c000,,0x0" nodeset="0x00000001" complete_nodeset="0x00000001" gp_index="204">
       <object type="PU" os_index="78" cpuset="0x00004000,,0x0" complete_cpuset="0x00004000,,0x0" nodeset="0x00000001" complete_nodeset="0x00000001" gp_index="202"/>
       <object type="PU" os_index="79" cpuset="0x00008000,,0x0" complete_cpuset="0x00008000,,0x0" nodeset="0x00000001" complete_nodeset="0x00000001" gp_index="203"/>
      </object>
     </object>
    </object>
    <object type="L2Cache" cpuset="0x00030000,,0x0" complete_cpuset="0x00030000,,0x0" nodeset="0x00000001" complete_nodeset="0x00000001" gp_index="211" cache_size="1048576" depth="2" cache_linesize="64" cache_associativity="0" cache_type="0">
     <object type="L1Cache" cpuset="0x00030000,,0x0" complete_cpuset="0x00030000,,0x0" nodeset="0x00000001" complete_nodeset="0x00000001" gp_index="210" cache_size="32768" depth="1" cache_linesize="64" cache_associativity="0" cache_type="1">
      <object type="Core" os_index="40" cpuset="0x00030000,,0x0" complete_cpuset="0x00030000,,0x0" nodeset="0x00000001" complete_nodeset="0x00000001" gp_index="209">
       <object type="PU" os_index="80" cpuset="0x00010000,,0x0" complete_cpuset="0x00010000,,0x0" nodeset="0x00000001" complete_nodeset="0x00000001" gp_index="207"/>
       <object type="PU" os_index="81" cpuset="0x00020000,,0x0" complete_cpuset="0x00020000,,0x0" nodeset="0x00000001" complete_nodeset="0x00000001" gp_index="208"/>
      </object>
     </object>
    </object>
    <object type="L2Cache" cpuset="0x000c0000,,0x0" complete_cpuset="0x000c0000,,0x0" nodeset="0x00000001" complete_nodeset="0x00000001" gp_index="216" cache_size="1048576" depth="2" cache_linesize="64" cache_associativity="0" cache_type="0">
     <object type="L1Cache" cpuset="0x000c0000,,0x0" complete_cpuset="0x000c0000,,0x0" nodeset="0x00000001" complete_nodeset="0x00000001" gp_index="215" cache_size="32768" depth="1" cache_linesize="64" cache_associativity="0" cache_type="1">
      <object type="Core" os_index="41" cpuset="0x000c0000,,0x0" complete_cpuset="0x000c0000,,0x0" nodeset="0x00000001" complete_nodeset="0x00000001" gp_index="214">
       <object type="PU" os_index="82" cpuset="0x00040000,,0x0" complete_cpuset="0x00040000,,0x0" nodeset="0x00000001" complete_nodeset="0x00000001" gp_index="212"/>
       <object type="PU" os_index="83" cpuset="0x00080000,,0x0" complete_cpuset="0x00080000,,0x0" nodeset="0x00000001" complete_nodeset="0x00000001" gp_index="213"/>
      </object>
     </object>
    </object>
   </object>
   <object type="L3Cache" cpuset="0x00000003,0xfff00000,,0x0" complete_cpuset="0x00000003,0xfff00000,,0x0" nodeset="0x00000001" complete_nodeset="0x00000001" gp_index="253" cache_size="33554432" depth="3" cache_linesize="64" cache_associativity="0" cache_type="0">
    <object type="L2Cache" cpuset="0x00300000,,0x0" complete_cpuset="0x00300000,,0x0" nodeset="0x00000001" complete_nodeset="0x00000001" gp_index="222" cache_size="1048576" depth="2" cache_linesize="64" cache_associativity="0" cache_type="0">
     <object type="L1Cache" cpuset="0x00300000,,0x0" complete_cpuset="0x00300000,,0x0" nodeset="0x00000001" complete_nodeset="0x00000001" gp_index="221" cache_size="32768" depth="1" cache_linesize="64" cache_associativity="0" cache_type="1">
      <object type="Core" os_index="42" cpuset="0x00300000,,0x0" complete_cpuset="0x00300000,,0x0" nodeset="0x00000001" complete_nodeset="0x00000001" gp_index="220">
       <object type="PU" os_index="84" cpuset="0x00100000,,0x0" complete_cpuset="0x00100000,,0x0" nodeset="0x00000001" complete_nodeset="0x00000001" gp_index="218"/>
       <object type="PU" os_index="85" cpuset="0x00200000,,0x0" complete_cpuset="0x00200000,,0x0" nodeset="0x00000001" complete_nodeset="0x00000001" gp_index="219"/>
      </object>
     </object>
    </object>
    <object type="L2Cache" cpuset="0x00c00000,,0x0" complete_cpuset="0x00c00000,,0x0" nodeset="0x00000001" complete_nodeset="0x00000001" gp_index="227" cache_size="1048576" depth="2" cache_linesize="64" cache_associativity="0" cache_type="0">
     <object type="L1Cache" cpuset="0x00c00000,,0x0" complete_cpuset="0x00c00000,,0x0" nodeset="0x00000001" complete_nodeset="0x00000001" gp_index="226" cache_size="32768" depth="1" cache_linesize="64" cache_associativity="0" cache_type="1">
      <object type="Core" os_index="43" cpuset="0x00c00000,,0x0" complete_cpuset="0x00c00000,,0x0" nodeset="0x00000001" complete_nodeset="0x00000001" gp_index="225">
       <object type="PU" os_index="86" cpuset="0x00400000,,0x0" complete_cpuset="0x00400000,,0x0" nodeset="0x00000001" complete_nodeset="0x00000001" gp_index="223"/>
       <object type="PU" os_index="87" cpuset="0x00800000,,0x0" complete_cpuset="0x00800000,,0x0" nodeset="0x00000001" complete_nodeset="0x00000001" gp_index="224"/>
      </object>
     </object>
    </object>
    <object type="L2Cache" cpuset="0x03000000,,0x0" complete_cpuset="0x03000000,,0x0" nodeset="0x00000001" complete_nodeset="0x00000001" gp_index="232" cache_size="1048576" depth="2" cache_linesize="64" cache_associativity="0" cache_type="0">
     <object type="L1Cache" cpuset="0x03000000,,0x0" complete_cpuset="0x03000000,,0x0" nodeset="0x00000001" complete_nodeset="0x00000001" gp_index="231" cache_size="32768" depth="1" cache_linesize="64" cache_associativity="0" cache_type="1">
      <object type="Core" os_index="44" cpuset="0x03000000,,0x0" complete_cpuset="0x03000000,,0x0" nodeset="0x00000001" complete_nodeset="0x00000001" gp_index="230">
       <object type="PU" os_index="88" cpuset="0x01000000,,0x0" complete_cpuset="0x01000000,,0x0" nodeset="0x00000001" complete_nodeset="0x00000001" gp_index="228"/>
       <object type="PU" os_index="89" cpuset="0x02000000,,0x0" complete_cpuset="0x02000000,,0x0" nodeset="0x00000001" complete_nodeset="0x00000001" gp_index="229"/>
      </object>
     </object>
    </object>
    <object type="L2Cache" cpuset="0x0c000000,,0x0" complete_cpuset="0x0c000000,,0x0" nodeset="0x00000001" complete_nodeset="0x00000001" gp_index="237" cache_size="1048576" depth="2" cache_linesize="64" cache_associativity="0" cache_type="0">
     <object type="L1Cache" cpuset="0x0c000000,,0x0" complete_cpuset="0x0c000000,,0x0" nodeset="0x00000001" complete_nodeset="0x00000001" gp_index="236" cache_size="32768" depth="1" cache_linesize="64" cache_associativity="0" cache_type="1">
      <object type="Core" os_index="45" cpuset="0x0c000000,,0x0" complete_cpuset="0x0c000000,,0x0" nodeset="0x00000001" complete_nodeset="0x00000001" gp_index="235">
       <object type="PU" os_index="90" cpuset="0x04000000,,0x0" complete_cpuset="0x04000000,,0x0" nodeset="0x00000001" complete_nodeset="0x00000001" gp_index="233"/>
       <object type="PU" os_index="91" cpuset="0x08000000,,0x0" complete_cpuset="0x08000000,,0x0" nodeset="0x00000001" complete_nodeset="0x00000001" gp_index="234"/>
      </object>
     </object>
    </object>
    <object type="L2Cache" cpuset="0x30000000,,0x0" complete_cpuset="0x30000000,,0x0" nodeset="0x00000001" complete_nodeset="0x00000001" gp_index="242" cache_size="1048576" depth="2" cache_linesize="64" cache_associativity="0" cache_type="0">
     <object type="L1Cache" cpuset="0x30000000,,0x0" complete_cpuset="0x30000000,,0x0" nodeset="0x00000001" complete_nodeset="0x00000001" gp_index="241" cache_size="32768" depth="1" cache_linesize="64" cache_associativity="0" cache_type="1">
      <object type="Core" os_index="46" cpuset="0x30000000,,0x0" complete_cpuset="0x30000000,,0x0" nodeset="0x00000001" complete_nodeset="0x00000001" gp_index="240">
       <object type="PU" os_index="92" cpuset="0x10000000,,0x0" complete_cpuset="0x10000000,,0x0" nodeset="0x00000001" complete_nodeset="0x00000001" gp_index="238"/>
       <object type="PU" os_index="93" cpuset="0x20000000,,0x0" complete_cpuset="0x20000000,,0x0" nodeset="0x00000001" complete_nodeset="0x00000001" gp_index="239"/>
      </object>
     </object>
    </object>
    <object type="L2Cache" cpuset="0xc0000000,,0x0" complete_cpuset="0xc0000000,,0x0" nodeset="0x00000001" complete_nodeset="0x00000001" gp_index="247" cache_size="1048576" depth="2" cache_linesize="64" cache_associativity="0" cache_type="0">
     <object type="L1Cache" cpuset="0xc0000000,,0x0" complete_cpuset="0xc0000000,,0x0" nodeset="0x00000001" complete_nodeset="0x00000001" gp_index="246" cache_size="32768" depth="1" cache_linesize="64" cache_associativity="0" cache_type="1">
      <object type="Core" os_index="47" cpuset="0xc0000000,,0x0" complete_cpuset="0xc0000000,,0x0" nodeset="0x00000001" complete_nodeset="0x00000001" gp_index="245">
       <object type="PU" os_index="94" cpuset="0x40000000,,0x0" complete_cpuset="0x40000000,,0x0" nodeset="0x00000001" complete_nodeset="0x00000001" gp_index="243"/>
       <object type="PU" os_index="95" cpuset="0x80000000,,0x0" complete_cpuset="0x80000000,,0x0" nodeset="0x00000001" complete_nodeset="0x00000001" gp_index="244"/>
      </object>
     </object>
    </object>
    <object type="L2Cache" cpuset="0x00000003,,,0x0" complete_cpuset="0x00000003,,,0x0" nodeset="0x00000001" complete_nodeset="0x00000001" gp_index="252" cache_size="1048576" depth="2" cache_linesize="64" cache_associativity="0" cache_type="0">
     <object type="L1Cache" cpuset="0x00000003,,,0x0" complete_cpuset="0x00000003,,,0x0" nodeset="0x00000001" complete_nodeset="0x00000001" gp_index="251" cache_size="32768" depth="1" cache_linesize="64" cache_associativity="0" cache_type="1">
      <object type="Core" os_index="48" cpuset="0x00000003,,,0x0" complete_cpuset="0x00000003,,,0x0" nodeset="0x00000001" complete_nodeset="0x00000001" gp_index="250">
       <object type="PU" os_index="96" cpuset="0x00000001,,,0x0" complete_cpuset="0x00000001,,,0x0" nodeset="0x00000001" complete_nodeset="0x00000001" gp_index="248"/>
       <object type="PU" os_index="97" cpuset="0x00000002,,,0x0" complete_cpuset="0x00000002,,,0x0" nodeset="0x00000001" complete_nodeset="0x00000001" gp_index="249"/>
      </object>
     </object>
    </object>
   </object>
   <object type="L3Cache" cpuset="0x0000fffc,,,0x0" complete_cpuset="0x0000fffc,,,0x0" nodeset="0x00000001" complete_nodeset="0x00000001" gp_index="289" cache_size="33554432" depth="3" cache_linesize="64" cache_associativity="0" cache_type="0">
    <object type="L2Cache" cpuset="0x0000000c,,,0x0" complete_cpuset="0x0000000c,,,0x0" nodeset="0x00000001" complete_nodeset="0x00000001" gp_index="258" cache_size="1048576" depth="2" cache_linesize="64" cache_associativity="0" cache_type="0">
     <object type="L1Cache" cpuset="0x0000000c,,,0x0" complete_cpuset="0x0000000c,,,0x0" nodeset="0x00000001" complete_nodeset="0x00000001" gp_index="257" cache_size="32768" depth="1" cache_linesize="64" cache_associativity="0" cache_type="1">
      <object type="Core" os_index="49" cpuset="0x0000000c,,,0x0" complete_cpuset="0x0000000c,,,0x0" nodeset="0x00000001" complete_nodeset="0x00000001" gp_index="256">
       <object type="PU" os_index="98" cpuset="0x00000004,,,0x0" complete_cpuset="0x00000004,,,0x0" nodeset="0x00000001" complete_nodeset="0x00000001" gp_index="254"/>
       <object type="PU" os_index="99" cpuset="0x00000008,,,0x0" complete_cpuset="0x00000008,,,0x0" nodeset="0x00000001" complete_nodeset="0x00000001" gp_index="255"/>
      </object>
     </object>
    </object>
    <object type="L2Cache" cpuset="0x00000030,,,0x0" complete_cpuset="0x00000030,,,0x0" nodeset="0x00000001" complete_nodeset="0x00000001" gp_index="263" cache_size="1048576" depth="2" cache_linesize="64" cache_associativity="0" cache_type="0">
     <object type="L1Cache" cpuset="0x00000030,,,0x0" complete_cpuset="0x00000030,,,0x0" nodeset="0x00000001" complete_nodeset="0x00000001" gp_index="262" cache_size="32768" depth="1" cache_linesize="64" cache_associativity="0" cache_type="1">
      <object type="Core" os_index="50" cpuset="0x00000030,,,0x0" complete_cpuset="0x00000030,,,0x0" nodeset="0x00000001" complete_nodeset="0x00000001" gp_index="261">
       <object type="PU" os_index="100" cpuset="0x00000010,,,0x0" complete_cpuset="0x00000010,,,0x0" nodeset="0x00000001" complete_nodeset="0x00000001" gp_index="259"/>
       <object type="PU" os_index="101" cpuset="0x00000020,,,0x0" complete_cpuset="0x00000020,,,0x0" nodeset="0x00000001" complete_nodeset="0x00000001" gp_index="260"/>
      </object>
     </object>
    </object>
    <object type="L2Cache" cpuset="0x000000c0,,,0x0" complete_cpuset="0x000000c0,,,0x0" nodeset="0x00000001" complete_nodeset="0x00000001" gp_index="268" cache_size="1048576" depth="2" cache_linesize="64" cache_associativity="0" cache_type="0">
     <object type="L1Cache" cpuset="0x000000c0,,,0x0" complete_cpuset="0x000000c0,,,0x0" nodeset="0x00000001" complete_nodeset="0x00000001" gp_index="267" cache_size="32768" depth="1" cache_linesize="64" cache_associativity="0" cache_type="1">
      <object type="Core" os_index="51" cpuset="0x000000c0,,,0x0" complete_cpuset="0x000000c0,,,0x0" nodeset="0x00000001" complete_nodeset="0x00000001" gp_index="266">
       <object type="PU" os_index="102" cpuset="0x00000040,,,0x0" complete_cpuset="0x00000040,,,0x0" nodeset="0x00000001" complete_nodeset="0x00000001" gp_index="264"/>
       <object type="PU" os_index="103" cpuset="0x00000080,,,0x0" complete_cpuset="0x00000080,,,0x0" nodeset="0x00000001" complete_nodeset="0x00000001" gp_index="265"/>
      </object>
     </object>
    </object>
    <object type="L2Cache" cpuset="0x00000300,,,0x0" complete_cpuset="0x00000300,,,0x0" nodeset="0x00000001" complete_nodeset="0x00000001" gp_index="273" cache_size="1048576" depth="2" cache_linesize="64" cache_associativity="0" cache_type="0">
     <object type="L1Cache" cpuset="0x00000300,,,0x0" complete_cpuset="0x00000300,,,0x0" nodeset="0x00000001" complete_nodeset="0x00000001" gp_index="272" cache_size="32768" depth="1" cache_linesize="64" cache_associativity="0" cache_type="1">
      <object type="Core" os_index="52" cpuset="0x00000300,,,0x0" complete_cpuset="0x00000300,,,0x0" nodeset="0x00000001" complete_nodeset="0x00000001" gp_index="271">
       <object type="PU" os_index="104" cpuset="0x00000100,,,0x0" complete_cpuset="0x00000100,,,0x0" nodeset="0x00000001" complete_nodeset="0x00000001" gp_index="269"/>
       <object type="PU" os_index="105" cpuset="0x00000200,,,0x0" complete_cpuset="0x00000200,,,0x0" nodeset="0x00000001" complete_nodeset="0x00000001" gp_index="270"/>
      </object>
     </object>
    </object>
    <object type="L2Cache" cpuset="0x00000c00,,,0x0" complete_cpuset="0x00000c00,,,0x0" nodeset="0x00000001" complete_nodeset="0x00000001" gp_index="278" cache_size="1048576" depth="2" cache_linesize="64" cache_associativity="0" cache_type="0">
     <object type="L1Cache" cpuset="0x00000c00,,,0x0" complete_cpuset="0x00000c00,,,0x0" nodeset="0x00000001" complete_nodeset="0x00000001" gp_index="277" cache_size="32768" depth="1" cache_linesize="64" cache_associativity="0" cache_type="1">
      <object type="Core" os_index="53" cpuset="0x00000c00,,,0x0" complete_cpuset="0x00000c00,,,0x0" nodeset="0x00000001" complete_nodeset="0x00000001" gp_index="276">
       <object type="PU" os_index="106" cpuset="0x00000400,,,0x0" complete_cpuset="0x00000400,,,0x0" nodeset="0x00000001" complete_nodeset="0x00000001" gp_index="274"/>
       <object type="PU" os_index="107" cpuset="0x00000800,,,0x0" complete_cpuset="0x00000800,,,0x0" nodeset="0x00000001" complete_nodeset="0x00000001" gp_index="275"/>
      </object>
     </object>
    </object>
    <object type="L2Cache" cpuset="0x00003000,,,0x0" complete_cpuset="0x00003000,,,0x0" nodeset="0x00000001" complete_nodeset="0x00000001" gp_index="283" cache_size="1048576" depth="2" cache_linesize="64" cache_associativity="0" cache_type="0">
     <object type="L1Cache" cpuset="0x00003000,,,0x0" complete_cpuset="0x00003000,,,0x0" nodeset="0x00000001" complete_nodeset="0x00000001" gp_index="282" cache_size="32768" depth="1" cache_linesize="64" cache_associativity="0" cache_type="1">
      <object type="Core" os_index="54" cpuset="0x00003000,,,0x0" complete_cpuset="0x00003000,,,0x0" nodeset="0x00000001" complete_nodeset="0x00000001" gp_index="281">
       <object type="PU" os_index="108" cpuset="0x00001000,,,0x0" complete_cpuset="0x00001000,,,0x0" nodeset="0x00000001" complete_nodeset="0x00000001" gp_index="279"/>
       <object type="PU" os_index="109" cpuset="0x00002000,,,0x0" complete_cpuset="0x00002000,,,0x0" nodeset="0x00000001" complete_nodeset="0x00000001" gp_index="280"/>
      </object>
     </object>
    </object>
    <object type="L2Cache" cpuset="0x0000c000,,,0x0" complete_cpuset="0x0000c000,,,0x0" nodeset="0x00000001" complete_nodeset="0x00000001" gp_index="288" cache_size="1048576" depth="2" cache_linesize="64" cache_associativity="0" cache_type="0">
     <object type="L1Cache" cpuset="0x0000c000,,,0x0" complete_cpuset="0x0000c000,,,0x0" nodeset="0x00000001" complete_nodeset="0x00000001" gp_index="287" cache_size="32768" depth="1" cache_linesize="64" cache_associativity="0" cache_type="1">
      <object type="Core" os_index="55" cpuset="0x0000c000,,,0x0" complete_cpuset="0x0000c000,,,0x0" nodeset="0x00000001" complete_nodeset="0x00000001" gp_index="286">
       <object type="PU" os_index="110" cpuset="0x00004000,,,0x0" complete_cpuset="0x00004000,,,0x0" nodeset="0x00000001" complete_nodeset="0x00000001" gp_index="284"/>
       <object type="PU" os_index="111" cpuset="0x00008000,,,0x0" complete_cpuset="0x00008000,,,0x0" nodeset="0x00000001" complete_nodeset="0x00000001" gp_index="285"/>
      </object>
     </object>
    </object>
   </object>
   <object type="L3Cache" cpuset="0x3fff0000,,,0x0" complete_cpuset="0x3fff0000,,,0x0" nodeset="0x00000001" complete_nodeset="0x00000001" gp_index="325" cache_size="33554432" depth="3" cache_linesize="64" cache_associativity="0" cache_type="0">
    <object type="L2Cache" cpuset="0x00030000,,,0x0" complete_cpuset="0x00030000,,,0x0" nodeset="0x00000001" complete_nodeset="0x00000001" gp_index="294" cache_size="1048576" depth="2" cache_linesize="64" cache_associativity="0" cache_type="0">
     <object type="L1Cache" cpuset="0x00030000,,,0x0" complete_cpuset="0x00030000,,,0x0" nodeset="0x00000001" complete_nodeset="0x00000001" gp_index="293" cache_size="32768" depth="1" cache_linesize="64" cache_associativity="0" cache_type="1">
      <object type="Core" os_index="56" cpuset="0x00030000,,,0x0" complete_cpuset="0x00030000,,,0x0" nodeset="0x00000001" complete_nodeset="0x00000001" gp_index="292">
       <object type="PU" os_index="112" cpuset="0x00010000,,,0x0" complete_cpuset="0x00010000,,,0x0" nodeset="0x00000001" complete_nodeset="0x00000001" gp_index="290"/>
       <object type="PU" os_index="113" cpuset="0x00020000,,,0x0" complete_cpuset="0x00020000,,,0x0" nodeset="0x00000001" complete_nodeset="0x00000001" gp_index="291"/>
      </object>
     </object>
    </object>
    <object type="L2Cache" cpuset="0x000c0000,,,0x0" complete_cpuset="0x000c0000,,,0x0" nodeset="0x00000001" complete_nodeset="0x00000001" gp_index="299" cache_size="1048576" depth="2" cache_linesize="64" cache_associativity="0" cache_type="0">
     <object type="L1Cache" cpuset="0x000c0000,,,0x0" complete_cpuset="0x000c0000,,,0x0" nodeset="0x00000001" complete_nodeset="0x00000001" gp_index="298" cache_size="32768" depth="1" cache_linesize="64" cache_associativity="0" cache_type="1">
      <object type="Core" os_index="57" cpuset="0x000c0000,,,0x0" complete_cpuset="0x000c0000,,,0x0" nodeset="0x00000001" complete_nodeset="0x00000001" gp_index="297">
       <object type="PU" os_index="114" cpuset="0x00040000,,,0x0" complete_cpuset="0x00040000,,,0x0" nodeset="0x00000001" complete_nodeset="0x00000001" gp_index="295"/>
       <object type="PU" os_index="115" cpuset="0x00080000,,,0x0" complete_cpuset="0x00080000,,,0x0" nodeset="0x00000001" complete_nodeset="0x00000001" gp_index="296"/>
      </object>
     </object>
    </object>
    <object type="L2Cache" cpuset="0x00300000,,,0x0" complete_cpuset="0x00300000,,,0x0" nodeset="0x00000001" complete_nodeset="0x00000001" gp_index="304" cache_size="1048576" depth="2" cache_linesize="64" cache_associativity="0" cache_type="0">
     <object type="L1Cache" cpuset="0x00300000,,,0x0" complete_cpuset="0x00300000,,,0x0" nodeset="0x00000001" complete_nodeset="0x00000001" gp_index="303" cache_size="32768" depth="1" cache_linesize="64" cache_associativity="0" cache_type="1">
      <object type="Core" os_index="58" cpuset="0x00300000,,,0x0" complete_cpuset="0x00300000,,,0x0" nodeset="0x00000001" complete_nodeset="0x00000001" gp_index="302">
       <object type="PU" os_index="116" cpuset="0x00100000,,,0x0" complete_cpuset="0x00100000,,,0x0" nodeset="0x00000001" complete_nodeset="0x00000001" gp_index="300"/>
       <object type="PU" os_index="117" cpuset="0x00200000,,,0x0" complete_cpuset="0x00200000,,,0x0" nodeset="0x00000001" complete_nodeset="0x00000001" gp_index="301"/>
      </object>
     </object>
    </object>
    <object type="L2Cache" cpuset="0x00c00000,,,0x0" complete_cpuset="0x00c00000,,,0x0" nodeset="0x00000001" complete_nodeset="0x00000001" gp_index="309" cache_size="1048576" depth="2" cache_linesize="64" cache_associativity="0" cache_type="0">
     <object type="L1Cache" cpuset="0x00c00000,,,0x0" complete_cpuset="0x00c00000,,,0x0" nodeset="0x00000001" complete_nodeset="0x00000001" gp_index="308" cache_size="32768" depth="1" cache_linesize="64" cache_associativity="0" cache_type="1">
      <object type="Core" os_index="59" cpuset="0x00c00000,,,0x0" complete_cpuset="0x00c00000,,,0x0" nodeset="0x00000001" complete_nodeset="0x00000001" gp_index="307">
       <object type="PU" os_index="118" cpuset="0x00400000,,,0x0" complete_cpuset="0x00400000,,,0x0" nodeset="0x00000001" complete_nodeset="0x00000001" gp_index="305"/>
       <object type="PU" os_index="119" cpuset="0x00800000,,,0x0" complete_cpuset="0x00800000,,,0x0" nodeset="0x00000001" complete_nodeset="0x00000001" gp_index="306"/>
      </object>
     </object>
    </object>
    <object type="L2Cache" cpuset="0x03000000,,,0x0" complete_cpuset="0x03000000,,,0x0" nodeset="0x00000001" complete_nodeset="0x00000001" gp_index="314" cache_size="1048576" depth="2" cache_linesize="64" cache_associativity="0" cache_type="0">
     <object type="L1Cache" cpuset="0x03000000,,,0x0" complete_cpuset="0x03000000,,,0x0" nodeset="0x00000001" complete_nodeset="0x00000001" gp_index="313" cache_size="32768" depth="1" cache_linesize="64" cache_associativity="0" cache_type="1">
      <object type="Core" os_index="60" cpuset="0x03000000,,,0x0" complete_cpuset="0x03000000,,,0x0" nodeset="0x00000001" complete_nodeset="0x00000001" gp_index="312">
       <object type="PU" os_index="120" cpuset="0x01000000,,,0x0" complete_cpuset="0x01000000,,,0x0" nodeset="0x00000001" complete_nodeset="0x00000001" gp_index="310"/>
       <object type="PU" os_index="121" cpuset="0x02000000,,,0x0" complete_cpuset="0x02000000,,,0x0" nodeset="0x00000001" complete_nodeset="0x00000001" gp_index="311"/>
      </object>
     </object>
    </object>
    <object type="L2Cache" cpuset="0x0c000000,,,0x0" complete_cpuset="0x0c000000,,,0x0" nodeset="0x00000001" complete_nodeset="0x00000001" gp_index="319" cache_size="1048576" depth="2" cache_linesize="64" cache_associativity="0" cache_type="0">
     <object type="L1Cache" cpuset="0x0c000000,,,0x0" complete_cpuset="0x0c000000,,,0x0" nodeset="0x00000001" complete_nodeset="0x00000001" gp_index="318" cache_size="32768" depth="1" cache_linesize="64" cache_associativity="0" cache_type="1">
      <object type="Core" os_index="61" cpuset="0x0c000000,,,0x0" complete_cpuset="0x0c000000,,,0x0" nodeset="0x00000001" complete_nodeset="0x00000001" gp_index="317">
       <object type="PU" os_index="122" cpuset="0x04000000,,,0x0" complete_cpuset="0x04000000,,,0x0" nodeset="0x00000001" complete_nodeset="0x00000001" gp_index="315"/>
       <object type="PU" os_index="123" cpuset="0x08000000,,,0x0" complete_cpuset="0x08000000,,,0x0" nodeset="0x00000001" complete_nodeset="0x00000001" gp_index="316"/>
      </object>
     </object>
    </object>
    <object type="L2Cache" cpuset="0x30000000,,,0x0" complete_cpuset="0x30000000,,,0x0" nodeset="0x00000001" complete_nodeset="0x00000001" gp_index="324" cache_size="1048576" depth="2" cache_linesize="64" cache_associativity="0" cache_type="0">
     <object type="L1Cache" cpuset="0x30000000,,,0x0" complete_cpuset="0x30000000,,,0x0" nodeset="0x00000001" complete_nodeset="0x00000001" gp_index="323" cache_size="32768" depth="1" cache_linesize="64" cache_associativity="0" cache_type="1">
      <object type="Core" os_index="62" cpuset="0x30000000,,,0x0" complete_cpuset="0x30000000,,,0x0" nodeset="0x00000001" complete_nodeset="0x00000001" gp_index="322">
       <object type="PU" os_index="124" cpuset="0x10000000,,,0x0" complete_cpuset="0x10000000,,,0x0" nodeset="0x00000001" complete_nodeset="0x00000001" gp_index="320"/>
       <object type="PU" os_index="125" cpuset="0x20000000,,,0x0" complete_cpuset="0x20000000,,,0x0" nodeset="0x00000001" complete_nodeset="0x00000001" gp_index="321"/>
      </object>
     </object>
    </object>
   </object>
   <object type="L3Cache" cpuset="0x00000fff,0xc0000000,,,0x0" complete_cpuset="0x00000fff,0xc0000000,,,0x0" nodeset="0x00000001" complete_nodeset="0x00000001" gp_index="361" cache_size="33554432" depth="3" cache_linesize="64" cache_associativity="0" cache_type="0">
    <object type="L2Cache" cpuset="0xc0000000,,,0x0" complete_cpuset="0xc0000000,,,0x0" nodeset="0x00000001" complete_nodeset="0x00000001" gp_index="330" cache_size="1048576" depth="2" cache_linesize="64" cache_associativity="0" cache_type="0">
     <object type="L1Cache" cpuset="0xc0000000,,,0x0" complete_cpuset="0xc0000000,,,0x0" nodeset="0x00000001" complete_nodeset="0x00000001" gp_index="329" cache_size="32768" depth="1" cache_linesize="64" cache_associativity="0" cache_type="1">
      <object type="Core" os_index="63" cpuset="0xc0000000,,,0x0" complete_cpuset="0xc0000000,,,0x0" nodeset="0x00000001" complete_nodeset="0x00000001" gp_index="328">
       <object type="PU" os_index="126" cpuset="0x40000000,,,0x0" complete_cpuset="0x40000000,,,0x0" nodeset="0x00000001" complete_nodeset="0x00000001" gp_index="326"/>
       <object type="PU" os_index="127" cpuset="0x80000000,,,0x0" complete_cpuset="0x80000000,,,0x0" nodeset="0x00000001" complete_nodeset="0x00000001" gp_index="327"/>
      </object>
     </object>
    </object>
    <object type="L2Cache" cpuset="0x00000003,,,,0x0" complete_cpuset="0x00000003,,,,0x0" nodeset="0x00000001" complete_nodeset="0x00000001" gp_index="335" cache_size="1048576" depth="2" cache_linesize="64" cache_associativity="0" cache_type="0">
     <object type="L1Cache" cpuset="0x00000003,,,,0x0" complete_cpuset="0x00000003,,,,0x0" nodeset="0x00000001" complete_nodeset="0x00000001" gp_index="334" cache_size="32768" depth="1" cache_linesize="64" cache_associativity="0" cache_type="1">
      <object type="Core" os_index="64" cpuset="0x00000003,,,,0x0" complete_cpuset="0x00000003,,,,0x0" nodeset="0x00000001" complete_nodeset="0x00000001" gp_index="333">
       <object type="PU" os_index="128" cpuset="0x00000001,,,,0x0" complete_cpuset="0x00000001,,,,0x0" nodeset="0x00000001" complete_nodeset="0x00000001" gp_index="331"/>
       <object type="PU" os_index="129" cpuset="0x00000002,,,,0x0" complete_cpuset="0x00000002,,,,0x0" nodeset="0x00000001" complete_nodeset="0x00000001" gp_index="332"/>
      </object>
     </object>
    </object>
    <object type="L2Cache" cpuset="0x0000000c,,,,0x0" complete_cpuset="0x0000000c,,,,0x0" nodeset="0x00000001" complete_nodeset="0x00000001" gp_index="340" cache_size="1048576" depth="2" cache_linesize="64" cache_associativity="0" cache_type="0">
     <object type="L1Cache" cpuset="0x0000000c,,,,0x0" complete_cpuset="0x0000000c,,,,0x0" nodeset="0x00000001" complete_nodeset="0x00000001" gp_index="339" cache_size="32768" depth="1" cache_linesize="64" cache_associativity="0" cache_type="1">
      <object type="Core" os_index="65" cpuset="0x0000000c,,,,0x0" complete_cpuset="0x0000000c,,,,0x0" nodeset="0x00000001" complete_nodeset="0x00000001" gp_index="338">
       <object type="PU" os_index="130" cpuset="0x00000004,,,,0x0" complete_cpuset="0x00000004,,,,0x0" nodeset="0x00000001" complete_nodeset="0x00000001" gp_index="336"/>
       <object type="PU" os_index="131" cpuset="0x00000008,,,,0x0" complete_cpuset="0x00000008,,,,0x0" nodeset="0x00000001" complete_nodeset="0x00000001" gp_index="337"/>
      </object>
     </object>
    </object>
    <object type="L2Cache" cpuset="0x00000030,,,,0x0" complete_cpuset="0x00000030,,,,0x0" nodeset="0x00000001" complete_nodeset="0x00000001" gp_index="345" cache_size="1048576" depth="2" cache_linesize="64" cache_associativity="0" cache_type="0">
     <object type="L1Cache" cpuset="0x00000030,,,,0x0" complete_cpuset="0x00000030,,,,0x0" nodeset="0x00000001" complete_nodeset="0x00000001" gp_index="344" cache_size="32768" depth="1" cache_linesize="64" cache_associativity="0" cache_type="1">
      <object type="Core" os_index="66" cpuset="0x00000030,,,,0x0" complete_cpuset="0x00000030,,,,0x0" nodeset="0x00000001" complete_nodeset="0x00000001" gp_index="343">
       <object type="PU" os_index="132" cpuset="0x00000010,,,,0x0" complete_cpuset="0x00000010,,,,0x0" nodeset="0x00000001" complete_nodeset="0x00000001" gp_index="341"/>
       <object type="PU" os_index="133" cpuset="0x00000020,,,,0x0" complete_cpuset="0x00000020,,,,0x0" nodeset="0x00000001" complete_nodeset="0x00000001" gp_index="342"/>
      </object>
     </object>
    </object>
    <object type="L2Cache" cpuset="0x000000c0,,,,0x0" complete_cpuset="0x000000c0,,,,0x0" nodeset="0x00000001" complete_nodeset="0x00000001" gp_index="350" cache_size="1048576" depth="2" cache_linesize="64" cache_associativity="0" cache_type="0">
     <object type="L1Cache" cpuset="0x000000c0,,,,0x0" complete_cpuset="0x000000c0,,,,0x0" nodeset="0x00000001" complete_nodeset="0x00000001" gp_index="349" cache_size="32768" depth="1" cache_linesize="64" cache_associativity="0" cache_type="1">
      <object type="Core" os_index="67" cpuset="0x000000c0,,,,0x0" complete_cpuset="0x000000c0,,,,0x0" nodeset="0x00000001" complete_nodeset="0x00000001" gp_index="348">
       <object type="PU" os_index="134" cpuset="0x00000040,,,,0x0" complete_cpuset="0x00000040,,,,0x0" nodeset="0x00000001" complete_nodeset="0x00000001" gp_index="346"/>
       <object type="PU" os_index="135" cpuset="0x00000080,,,,0x0" complete_cpuset="0x00000080,,,,0x0" nodeset="0x00000001" complete_nodeset="0x00000001" gp_index="347"/>
      </object>
     </object>
    </object>
    <object type="L2Cache" cpuset="0x00000300,,,,0x0" complete_cpuset="0x00000300,,,,0x0" nodeset="0x00000001" complete_nodeset="0x00000001" gp_index="355" cache_size="1048576" depth="2" cache_linesize="64" cache_associativity="0" cache_type="0">
     <object type="L1Cache" cpuset="0x00000300,,,,0x0" complete_cpuset="0x00000300,,,,0x0" nodeset="0x00000001" complete_nodeset="0x00000001" gp_index="354" cache_size="32768" depth="1" cache_linesize="64" cache_associativity="0" cache_type="1">
      <object type="Core" os_index="68" cpuset="0x00000300,,,,0x0" complete_cpuset="0x00000300,,,,0x0" nodeset="0x00000001" complete_nodeset="0x00000001" gp_index="353">
       <object type="PU" os_index="136" cpuset="0x00000100,,,,0x0" complete_cpuset="0x00000100,,,,0x0" nodeset="0x00000001" complete_nodeset="0x00000001" gp_index="351"/>
       <object type="PU" os_index="137" cpuset="0x00000200,,,,0x0" complete_cpuset="0x00000200,,,,0x0" nodeset="0x00000001" complete_nodeset="0x00000001" gp_index="352"/>
      </object>
     </object>
    </object>
    <object type="L2Cache" cpuset="0x00000c00,,,,0x0" complete_cpuset="0x00000c00,,,,0x0" nodeset="0x00000001" complete_nodeset="0x00000001" gp_index="360" cache_size="1048576" depth="2" cache_linesize="64" cache_associativity="0" cache_type="0">
     <object type="L1Cache" cpuset="0x00000c00,,,,0x0" complete_cpuset="0x00000c00,,,,0x0" nodeset="0x00000001" complete_nodeset="0x00000001" gp_index="359" cache_size="32768" depth="1" cache_linesize="64" cache_associativity="0" cache_type="1">
      <object type="Core" os_index="69" cpuset="0x00000c00,,,,0x0" complete_cpuset="0x00000c00,,,,0x0" nodeset="0x00000001" complete_nodeset="0x00000001" gp_index="358">
       <object type="PU" os_index="138" cpuset="0x00000400,,,,0x0" complete_cpuset="0x00000400,,,,0x0" nodeset="0x00000001" complete_nodeset="0x00000001" gp_index="356"/>
       <object type="PU" os_index="139" cpuset="0x00000800,,,,0x0" complete_cpuset="0x00000800,,,,0x0" nodeset="0x00000001" complete_nodeset="0x00000001" gp_index="357"/>
      </object>
     </object>
    </object>
   </object>
   <object type="L3Cache" cpuset="0x03fff000,,,,0x0" complete_cpuset="0x03fff000,,,,0x0" nodeset="0x00000001" complete_nodeset="0x00000001" gp_index="397" cache_size="33554432" depth="3" cache_linesize="64" cache_associativity="0" cache_type="0">
    <object type="L2Cache" cpuset="0x00003000,,,,0x0" complete_cpuset="0x00003000,,,,0x0" nodeset="0x00000001" complete_nodeset="0x00000001" gp_index="366" cache_size="1048576" depth="2" cache_linesize="64" cache_associativity="0" cache_type="0">
     <object type="L1Cache" cpuset="0x00003000,,,,0x0" complete_cpuset="0x00003000,,,,0x0" nodeset="0x00000001" complete_nodeset="0x00000001" gp_index="365" cache_size="32768" depth="1" cache_linesize="64" cache_associativity="0" cache_type="1">
      <object type="Core" os_index="70" cpuset="0x00003000,,,,0x0" complete_cpuset="0x00003000,,,,0x0" nodeset="0x00000001" complete_nodeset="0x00000001" gp_index="364">
       <object type="PU" os_index="140" cpuset="0x00001000,,,,0x0" complete_cpuset="0x00001000,,,,0x0" nodeset="0x00000001" complete_nodeset="0x00000001" gp_index="362"/>
       <object type="PU" os_index="141" cpuset="0x00002000,,,,0x0" complete_cpuset="0x00002000,,,,0x0" nodeset="0x00000001" complete_nodeset="0x00000001" gp_index="363"/>
      </object>
     </object>
    </object>
    <object type="L2Cache" cpuset="0x0000c000,,,,0x0" complete_cpuset="0x0000c000,,,,0x0" nodeset="0x00000001" complete_nodeset="0x00000001" gp_index="371" cache_size="1048576" depth="2" cache_linesize="64" cache_associativity="0" cache_type="0">
     <object type="L1Cache" cpuset="0x0000c000,,,,0x0" complete_cpuset="0x0000c000,,,,0x0" nodeset="0x00000001" complete_nodeset="0x00000001" gp_index="370" cache_size="32768" depth="1" cache_linesize="64" cache_associativity="0" cache_type="1">
      <object type="Core" os_index="71" cpuset="0x0000c000,,,,0x0" complete_cpuset="0x0000c000,,,,0x0" nodeset="0x00000001" complete_nodeset="0x00000001" gp_index="369">
       <object type="PU" os_index="142" cpuset="0x00004000,,,,0x0" complete_cpuset="0x00004000,,,,0x0" nodeset="0x00000001" complete_nodeset="0x00000001" gp_index="367"/>
       <object type="PU" os_index="143" cpuset="0x00008000,,,,0x0" complete_cpuset="0x00008000,,,,0x0" nodeset="0x00000001" complete_nodeset="0x00000001" gp_index="368"/>
      </object>
     </object>
    </object>
    <object type="L2Cache" cpuset="0x00030000,,,,0x0" complete_cpuset="0x00030000,,,,0x0" nodeset="0x00000001" complete_nodeset="0x00000001" gp_index="376" cache_size="1048576" depth="2" cache_linesize="64" cache_associativity="0" cache_type="0">
     <object type="L1Cache" cpuset="0x00030000,,,,0x0" complete_cpuset="0x00030000,,,,0x0" nodeset="0x00000001" complete_nodeset="0x00000001" gp_index="375" cache_size="32768" depth="1" cache_linesize="64" cache_associativity="0" cache_type="1">
      <object type="Core" os_index="72" cpuset="0x00030000,,,,0x0" complete_cpuset="0x00030000,,,,0x0" nodeset="0x00000001" complete_nodeset="0x00000001" gp_index="374">
       <object type="PU" os_index="144" cpuset="0x00010000,,,,0x0" complete_cpuset="0x00010000,,,,0x0" nodeset="0x00000001" complete_nodeset="0x00000001" gp_index="372"/>
       <object type="PU" os_index="145" cpuset="0x00020000,,,,0x0" complete_cpuset="0x00020000,,,,0x0" nodeset="0x00000001" complete_nodeset="0x00000001" gp_index="373"/>
      </object>
     </object>
    </object>
    <object type="L2Cache" cpuset="0x000c0000,,,,0x0" complete_cpuset="0x000c0000,,,,0x0" nodeset="0x00000001" complete_nodeset="0x00000001" gp_index="381" cache_size="1048576" depth="2" cache_linesize="64" cache_associativity="0" cache_type="0">
     <object type="L1Cache" cpuset="0x000c0000,,,,0x0" complete_cpuset="0x000c0000,,,,0x0" nodeset="0x00000001" complete_nodeset="0x00000001" gp_index="380" cache_size="32768" depth="1" cache_linesize="64" cache_associativity="0" cache_type="1">
      <object type="Core" os_index="73" cpuset="0x000c0000,,,,0x0" complete_cpuset="0x000c0000,,,,0x0" nodeset="0x00000001" complete_nodeset="0x00000001" gp_index="379">
       <object type="PU" os_index="146" cpuset="0x00040000,,,,0x0" complete_cpuset="0x00040000,,,,0x0" nodeset="0x00000001" complete_nodeset="0x00000001" gp_index="377"/>
       <object type="PU" os_index="147" cpuset="0x00080000,,,,0x0" complete_cpuset="0x00080000,,,,0x0" nodeset="0x00000001" complete_nodeset="0x00000001" gp_index="378"/>
      </object>
     </object>
    </object>
    <object type="L2Cache" cpuset="0x00300000,,,,0x0" complete_cpuset="0x00300000,,,,0x0" nodeset="0x00000001" complete_nodeset="0x00000001" gp_index="386" cache_size="1048576" depth="2" cache_linesize="64" cache_associativity="0" cache_type="0">
     <object type="L1Cache" cpuset="0x00300000,,,,0x0" complete_cpuset="0x00300000,,,,0x0" nodeset="0x00000001" complete_nodeset="0x00000001" gp_index="385" cache_size="32768" depth="1" cache_linesize="64" cache_associativity="0" cache_type="1">
      <object type="Core" os_index="74" cpuset="0x00300000,,,,0x0" complete_cpuset="0x00300000,,,,0x0" nodeset="0x00000001" complete_nodeset="0x00000001" gp_index="384">
       <object type="PU" os_index="148" cpuset="0x00100000,,,,0x0" complete_cpuset="0x00100000,,,,0x0" nodeset="0x00000001" complete_nodeset="0x00000001" gp_index="382"/>
       <object type="PU" os_index="149" cpuset="0x00200000,,,,0x0" complete_cpuset="0x00200000,,,,0x0" nodeset="0x00000001" complete_nodeset="0x00000001" gp_index="383"/>
      </object>
     </object>
    </object>
    <object type="L2Cache" cpuset="0x00c00000,,,,0x0" complete_cpuset="0x00c00000,,,,0x0" nodeset="0x00000001" complete_nodeset="0x00000001" gp_index="391" cache_size="1048576" depth="2" cache_linesize="64" cache_associativity="0" cache_type="0">
     <object type="L1Cache" cpuset="0x00c00000,,,,0x0" complete_cpuset="0x00c00000,,,,0x0" nodeset="0x00000001" complete_nodeset="0x00000001" gp_index="390" cache_size="32768" depth="1" cache_linesize="64" cache_associativity="0" cache_type="1">
      <object type="Core" os_index="75" cpuset="0x00c00000,,,,0x0" complete_cpuset="0x00c00000,,,,0x0" nodeset="0x00000001" complete_nodeset="0x00000001" gp_index="389">
       <object type="PU" os_index="150" cpuset="0x00400000,,,,0x0" complete_cpuset="0x00400000,,,,0x0" nodeset="0x00000001" complete_nodeset="0x00000001" gp_index="387"/>
       <object type="PU" os_index="151" cpuset="0x00800000,,,,0x0" complete_cpuset="0x00800000,,,,0x0" nodeset="0x00000001" complete_nodeset="0x00000001" gp_index="388"/>
      </object>
     </object>
    </object>
    <object type="L2Cache" cpuset="0x03000000,,,,0x0" complete_cpuset="0x03000000,,,,0x0" nodeset="0x00000001" complete_nodeset="0x00000001" gp_index="396" cache_size="1048576" depth="2" cache_linesize="64" cache_associativity="0" cache_type="0">
     <object type="L1Cache" cpuset="0x03000000,,,,0x0" complete_cpuset="0x03000000,,,,0x0" nodeset="0x00000001" complete_nodeset="0x00000001" gp_index="395" cache_size="32768" depth="1" cache_linesize="64" cache_associativity="0" cache_type="1">
      <object type="Core" os_index="76" cpuset="0x03000000,,,,0x0" complete_cpuset="0x03000000,,,,0x0" nodeset="0x00000001" complete_nodeset="0x00000001" gp_index="394">
       <object type="PU" os_index="152" cpuset="0x01000000,,,,0x0" complete_cpuset="0x01000000,,,,0x0" nodeset="0x00000001" complete_nodeset="0x00000001" gp_index="392"/>
       <object type="PU" os_index="153" cpuset="0x02000000,,,,0x0" complete_cpuset="0x02000000,,,,0x0" nodeset="0x00000001" complete_nodeset="0x00000001" gp_index="393"/>
      </object>
     </object>
    </object>
   </object>
   <object type="L3Cache" cpuset="0x000000ff,0xfc000000,,,,0x0" complete_cpuset="0x000000ff,0xfc000000,,,,0x0" nodeset="0x00000001" complete_nodeset="0x00000001" gp_index="433" cache_size="33554432" depth="3" cache_linesize="64" cache_associativity="0" cache_type="0">
    <object type="L2Cache" cpuset="0x0c000000,,,,0x0" complete_cpuset="0x0c000000,,,,0x0" nodeset="0x00000001" complete_nodeset="0x00000001" gp_index="402" cache_size="1048576" depth="2" cache_linesize="64" cache_associativity="0" cache_type="0">
     <object type="L1Cache" cpuset="0x0c000000,,,,0x0" complete_cpuset="0x0c000000,,,,0x0" nodeset="0x00000001" complete_nodeset="0x00000001" gp_index="401" cache_size="32768" depth="1" cache_linesize="64" cache_associativity="0" cache_type="1">
      <object type="Core" os_index="77" cpuset="0x0c000000,,,,0x0" complete_cpuset="0x0c000000,,,,0x0" nodeset="0x00000001" complete_nodeset="0x00000001" gp_index="400">
       <object type="PU" os_index="154" cpuset="0x04000000,,,,0x0" complete_cpuset="0x04000000,,,,0x0" nodeset="0x00000001" complete_nodeset="0x00000001" gp_index="398"/>
       <object type="PU" os_index="155" cpuset="0x08000000,,,,0x0" complete_cpuset="0x08000000,,,,0x0" nodeset="0x00000001" complete_nodeset="0x00000001" gp_index="399"/>
      </object>
     </object>
    </object>
    <object type="L2Cache" cpuset="0x30000000,,,,0x0" complete_cpuset="0x30000000,,,,0x0" nodeset="0x00000001" complete_nodeset="0x00000001" gp_index="407" cache_size="1048576" depth="2" cache_linesize="64" cache_associativity="0" cache_type="0">
     <object type="L1Cache" cpuset="0x30000000,,,,0x0" complete_cpuset="0x30000000,,,,0x0" nodeset="0x00000001" complete_nodeset="0x00000001" gp_index="406" cache_size="32768" depth="1" cache_linesize="64" cache_associativity="0" cache_type="1">
      <object type="Core" os_index="78" cpuset="0x30000000,,,,0x0" complete_cpuset="0x30000000,,,,0x0" nodeset="0x00000001" complete_nodeset="0x00000001" gp_index="405">
       <object type="PU" os_index="156" cpuset="0x10000000,,,,0x0" complete_cpuset="0x10000000,,,,0x0" nodeset="0x00000001" complete_nodeset="0x00000001" gp_index="403"/>
       <object type="PU" os_index="157" cpuset="0x20000000,,,,0x0" complete_cpuset="0x20000000,,,,0x0" nodeset="0x00000001" complete_nodeset="0x00000001" gp_index="404"/>
      </object>
     </object>
    </object>
    <object type="L2Cache" cpuset="0xc0000000,,,,0x0" complete_cpuset="0xc0000000,,,,0x0" nodeset="0x00000001" complete_nodeset="0x00000001" gp_index="412" cache_size="1048576" depth="2" cache_linesize="64" cache_associativity="0" cache_type="0">
     <object type="L1Cache" cpuset="0xc0000000,,,,0x0" complete_cpuset="0xc0000000,,,,0x0" nodeset="0x00000001" complete_nodeset="0x00000001" gp_index="411" cache_size="32768" depth="1" cache_linesize="64" cache_associativity="0" cache_type="1">
      <object type="Core" os_index="79" cpuset="0xc0000000,,,,0x0" complete_cpuset="0xc0000000,,,,0x0" nodeset="0x00000001" complete_nodeset="0x00000001" gp_index="410">
       <object type="PU" os_index="158" cpuset="0x40000000,,,,0x0" complete_cpuset="0x40000000,,,,0x0" nodeset="0x00000001" complete_nodeset="0x00000001" gp_index="408"/>
       <object type="PU" os_index="159" cpuset="0x80000000,,,,0x0" complete_cpuset="0x80000000,,,,0x0" nodeset="0x00000001" complete_nodeset="0x00000001" gp_index="409"/>
      </object>
     </object>
    </object>
    <object type="L2Cache" cpuset="0x00000003,,,,,0x0" complete_cpuset="0x00000003,,,,,0x0" nodeset="0x00000001" complete_nodeset="0x00000001" gp_index="417" cache_size="1048576" depth="2" cache_linesize="64" cache_associativity="0" cache_type="0">
     <object type="L1Cache" cpuset="0x00000003,,,,,0x0" complete_cpuset="0x00000003,,,,,0x0" nodeset="0x00000001" complete_nodeset="0x00000001" gp_index="416" cache_size="32768" depth="1" cache_linesize="64" cache_associativity="0" cache_type="1">
      <object type="Core" os_index="80" cpuset="0x00000003,,,,,0x0" complete_cpuset="0x00000003,,,,,0x0" nodeset="0x00000001" complete_nodeset="0x00000001" gp_index="415">
       <object type="PU" os_index="160" cpuset="0x00000001,,,,,0x0" complete_cpuset="0x00000001,,,,,0x0" nodeset="0x00000001" complete_nodeset="0x00000001" gp_index="413"/>
       <object type="PU" os_index="161" cpuset="0x00000002,,,,,0x0" complete_cpuset="0x00000002,,,,,0x0" nodeset="0x00000001" complete_nodeset="0x00000001" gp_index="414"/>
      </object>
     </object>
    </object>
    <object type="L2Cache" cpuset="0x0000000c,,,,,0x0" complete_cpuset="0x0000000c,,,,,0x0" nodeset="0x00000001" complete_nodeset="0x00000001" gp_index="422" cache_size="1048576" depth="2" cache_linesize="64" cache_associativity="0" cache_type="0">
     <object type="L1Cache" cpuset="0x0000000c,,,,,0x0" complete_cpuset="0x0000000c,,,,,0x0" nodeset="0x00000001" complete_nodeset="0x00000001" gp_index="421" cache_size="32768" depth="1" cache_linesize="64" cache_associativity="0" cache_type="1">
      <object type="Core" os_index="81" cpuset="0x0000000c,,,,,0x0" complete_cpuset="0x0000000c,,,,,0x0" nodeset="0x00000001" complete_nodeset="0x00000001" gp_index="420">
       <object type="PU" os_index="162" cpuset="0x00000004,,,,,0x0" complete_cpuset="0x00000004,,,,,0x0" nodeset="0x00000001" complete_nodeset="0x00000001" gp_index="418"/>
       <object type="PU" os_index="163" cpuset="0x00000008,,,,,0x0" complete_cpuset="0x00000008,,,,,0x0" nodeset="0x00000001" complete_nodeset="0x00000001" gp_index="419"/>
      </object>
     </object>
    </object>
    <object type="L2Cache" cpuset="0x00000030,,,,,0x0" complete_cpuset="0x00000030,,,,,0x0" nodeset="0x00000001" complete_nodeset="0x00000001" gp_index="427" cache_size="1048576" depth="2" cache_linesize="64" cache_associativity="0" cache_type="0">
     <object type="L1Cache" cpuset="0x00000030,,,,,0x0" complete_cpuset="0x00000030,,,,,0x0" nodeset="0x00000001" complete_nodeset="0x00000001" gp_index="426" cache_size="32768" depth="1" cache_linesize="64" cache_associativity="0" cache_type="1">
      <object type="Core" os_index="82" cpuset="0x00000030,,,,,0x0" complete_cpuset="0x00000030,,,,,0x0" nodeset="0x00000001" complete_nodeset="0x00000001" gp_index="425">
       <object type="PU" os_index="164" cpuset="0x00000010,,,,,0x0" complete_cpuset="0x00000010,,,,,0x0" nodeset="0x00000001" complete_nodeset="0x00000001" gp_index="423"/>
       <object type="PU" os_index="165" cpuset="0x00000020,,,,,0x0" complete_cpuset="0x00000020,,,,,0x0" nodeset="0x00000001" complete_nodeset="0x00000001" gp_index="424"/>
      </object>
     </object>
    </object>
    <object type="L2Cache" cpuset="0x000000c0,,,,,0x0" complete_cpuset="0x000000c0,,,,,0x0" nodeset="0x00000001" complete_nodeset="0x00000001" gp_index="432" cache_size="1048576" depth="2" cache_linesize="64" cache_associativity="0" cache_type="0">
     <object type="L1Cache" cpuset="0x000000c0,,,,,0x0" complete_cpuset="0x000000c0,,,,,0x0" nodeset="0x00000001" complete_nodeset="0x00000001" gp_index="431" cache_size="32768" depth="1" cache_linesize="64" cache_associativity="0" cache_type="1">
      <object type="Core" os_index="83" cpuset="0x000000c0,,,,,0x0" complete_cpuset="0x000000c0,,,,,0x0" nodeset="0x00000001" complete_nodeset="0x00000001" gp_index="430">
       <object type="PU" os_index="166" cpuset="0x00000040,,,,,0x0" complete_cpuset="0x00000040,,,,,0x0" nodeset="0x00000001" complete_nodeset="0x00000001" gp_index="428"/>
       <object type="PU" os_index="167" cpuset="0x00000080,,,,,0x0" complete_cpuset="0x00000080,,,,,0x0" nodeset="0x00000001" complete_nodeset="0x00000001" gp_index="429"/>
      </object>
     </object>
    </object>
   </object>
  </object>
 </object>
</topology>
